<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Icebreakers Are Busy in the Baltic</title>
    <docdata><doc-id id-string="news-11"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Icebreakers Are Busy in the Baltic</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Ice closed the harbor of Helsinki, the capital of Finland, for two days. Ferries to Stockholm, the capital of Sweden, and to Tallinn, the capital of Estonia, were late.</p>
        <p>Freight went by road through the north, where Finland borders Sweden. Sweden borders Norway, and some trucks drove on to Oslo, the capital of Norway. Bergen, a city in Norway, was free of ice. Estonia borders Latvia, whose ports also stayed open.</p>
      </block>
    </body.content>
  </body>
</nitf>
