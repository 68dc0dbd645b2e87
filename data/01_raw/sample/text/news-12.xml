<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Cricket Tour Adds Three Stops</title>
    <docdata><doc-id id-string="news-12"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Cricket Tour Adds Three Stops</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>The tour opens in Mumbai, a city in India, and moves to Karachi, the largest city in Pakistan. India borders Pakistan, but the teams will fly.</p>
        <p>Matches were added in Dhaka, the capital of Bangladesh, and in Kathmandu, the capital of Nepal. Nepal borders India and China. Commentary will be in Hindi, an official language of India, and in Urdu, an official language of Pakistan.</p>
      </block>
    </body.content>
  </body>
</nitf>
