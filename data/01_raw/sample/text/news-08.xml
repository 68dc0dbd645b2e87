<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>A Marathon Season in the Pacific</title>
    <docdata><doc-id id-string="news-08"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>A Marathon Season in the Pacific</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Runners filled the streets of Tokyo, the capital of Japan, on a cold Sunday. Many had raced a month before in Osaka, a city in Japan, or in Busan, a city in South Korea.</p>
        <p>The season moves next to Seoul, the capital of South Korea, and then to Sydney, the largest city in Australia. Prizes are paid in the Japanese Yen, the currency of Japan. The last race is in Wellington, the capital of New Zealand.</p>
      </block>
    </body.content>
  </body>
</nitf>
