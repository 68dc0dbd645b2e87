<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Book Fairs Draw Crowds in the South</title>
    <docdata><doc-id id-string="news-10"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Book Fairs Draw Crowds in the South</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>The fair in Buenos Aires, the capital of Argentina, sold more tickets than ever. Smaller ones followed in Rosario, a city in Argentina, and in Montevideo, the capital of Uruguay.</p>
        <p>Uruguay borders Brazil, and publishers came from as far as Salvador, a city in Brazil. Their books are in Portuguese, the official language of Brazil. Most others are in Spanish, the official language of Argentina. Argentina borders Paraguay, which sent its first stand.</p>
      </block>
    </body.content>
  </body>
</nitf>
