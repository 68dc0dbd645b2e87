<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>A Dry Year in the Andes</title>
    <docdata><doc-id id-string="news-02"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>A Dry Year in the Andes</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Reservoirs that supply Lima, the capital of Peru, are at their lowest in a decade. Water is rationed in Arequipa, in southern Peru, and in Cochabamba, a city in Bolivia.</p>
        <p>Peru borders Bolivia along a lake that has shrunk all year. Engineers from Chile, which borders Peru to the south, have offered pumps. Quito, the capital of Ecuador, has had more rain, as has Guayaquil, the largest port in Ecuador.</p>
      </block>
    </body.content>
  </body>
</nitf>
