<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Desert Solar Plants Link Up</title>
    <docdata><doc-id id-string="news-09"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Desert Solar Plants Link Up</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>A cable now joins solar plants in Morocco to the grid of Casablanca, the largest city in Morocco. Ministers in Rabat, the capital of Morocco, want to extend it east, where Morocco borders Algeria.</p>
        <p>Algeria borders Tunisia and Libya, which have plants of their own. Engineers in Cairo, the capital of Egypt, and in Alexandria, a port city in Egypt, are watching. The manuals are in Arabic, the official language of Egypt.</p>
      </block>
    </body.content>
  </body>
</nitf>
