<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Wind Farms Multiply on the Plains</title>
    <docdata><doc-id id-string="news-06"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Wind Farms Multiply on the Plains</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>New turbines near Calgary, a city in Canada, will send power south, where Canada borders the United States. Utilities in Chicago, in the United States, have signed for half of it.</p>
        <p>Officials in Ottawa, the capital of Canada, published the contract in English and in French, both official languages of Canada. A like project is planned near Tijuana, a city in Mexico. Mexico borders Guatemala, which hopes to join the grid.</p>
      </block>
    </body.content>
  </body>
</nitf>
