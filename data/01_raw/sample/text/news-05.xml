<?xml version="1.0" encoding="UTF-8"?>
<nitf version="-//IPTC//DTD NITF 3.3//EN">
  <head>
    <title>Monsoon Comes Early to the Mekong</title>
    <docdata><doc-id id-string="news-05"/></docdata>
  </head>
  <body>
    <body.head><hedline><hl1>Monsoon Comes Early to the Mekong</hl1></hedline></body.head>
    <body.content>
      <block class="full_text">
        <p>Heavy rain flooded markets in Phnom Penh, the capital of Cambodia, on Sunday. Roads were closed where Cambodia borders Thailand. Hanoi, the capital of Vietnam, stayed dry.</p>
        <p>Ferries stopped at Vientiane, the capital of Laos. Laos borders Vietnam along a ridge where several slopes gave way. Relief flights left from Bangkok, the capital of Thailand, and from Da Nang, a city in Vietnam.</p>
      </block>
    </body.content>
  </body>
</nitf>
