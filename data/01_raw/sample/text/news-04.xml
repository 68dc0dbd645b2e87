<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Night Trains Fill Up in Central Europe</title>
    <docdata><doc-id id-string="news-04"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Night Trains Fill Up in Central Europe</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Sleeper cars from Vienna, the capital of Austria, are sold out until spring. The busiest route ends in Munich, a city in Germany. Another runs to Budapest, the capital of Hungary.</p>
        <p>Austria borders Hungary and Slovakia, so most trips cross a frontier before midnight. Tickets are priced in the Euro, the currency of Austria. Announcements are made in German, the official language of Germany. A line to Warsaw, the capital of Poland, opens in June.</p>
      </block>
    </body.content>
  </body>
</nitf>
