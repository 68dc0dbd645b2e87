<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Rail Freight Returns to the Iberian Line</title>
    <docdata><doc-id id-string="news-01"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Rail Freight Returns to the Iberian Line</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Freight trains ran again on Monday between Portugal and Spain after floods closed the line across their border. The first left Lisbon, the capital of Portugal, before dawn.</p>
        <p>It reached Madrid, the capital of Spain, by evening and will go on to Barcelona, in Spain. Shippers in Porto, in northern Portugal, expect service next week. Trucks are still queuing where Spain borders France.</p>
      </block>
    </body.content>
  </body>
</nitf>
