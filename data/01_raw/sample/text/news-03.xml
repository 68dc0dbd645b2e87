<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Coffee Growers Look for New Buyers</title>
    <docdata><doc-id id-string="news-03"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Coffee Growers Look for New Buyers</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Growers met in Nairobi, the capital of Kenya, to discuss falling prices. Most of their crop leaves through Mombasa, a port city in Kenya. Delegates came from Kampala, the capital of Uganda, and from Addis Ababa, the capital of Ethiopia.</p>
        <p>Kenya borders Uganda and Tanzania, and all three want one export form. The talks were held in Swahili, an official language of Tanzania. Buyers from Hamburg, in Germany, and from Antwerp, in Belgium, listened in.</p>
      </block>
    </body.content>
  </body>
</nitf>
