<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>West African Ports Race to Deepen</title>
    <docdata><doc-id id-string="news-07"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>West African Ports Race to Deepen</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Dredgers are at work off Lagos, the largest city in Nigeria, and off Dakar, the capital of Senegal. Accra, the capital of Ghana, is raising money for the same job.</p>
        <p>Ghana borders Togo, whose harbor already takes the largest ships. Cargo for Bamako, the capital of Mali, comes overland, since Mali borders Senegal. Contracts are drawn up in French, the official language of Senegal. Traders in Kumasi, a city in Ghana, want a railway.</p>
      </block>
    </body.content>
  </body>
</nitf>
