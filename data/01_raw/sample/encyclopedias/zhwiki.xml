<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="zh">
  <siteinfo>
    <sitename>Wikipedia</sitename>
    <dbname>zhwiki</dbname>
  </siteinfo>
  <page>
    <title>德國</title>
    <ns>0</ns>
    <id>1</id>
    <revision>
      <id>101</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[柏林]]
| official_languages = [[德語]]
| currency = [[歐元]]
}}
'''德國'''是[[歐洲]]國家，與[[法國]]、[[奧地利]]、[[波蘭]]接壤。德國的首都是[[柏林]]。

[[en:Germany]]</text>
    </revision>
  </page>
  <page>
    <title>柏林</title>
    <ns>0</ns>
    <id>2</id>
    <revision>
      <id>102</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[德國]]
| river = [[施普雷河]]
}}
'''柏林'''（{{lang-en|Berlin}}）是[[德國]]的首都，位於[[施普雷河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>法國</title>
    <ns>0</ns>
    <id>3</id>
    <revision>
      <id>103</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[巴黎]]
| official_languages = [[法語]]
| currency = [[歐元]]
}}
'''法國'''是[[歐洲]]國家，與[[德國]]、[[西班牙]]、[[意大利]]接壤。法國的首都是[[巴黎]]。

[[en:France]]</text>
    </revision>
  </page>
  <page>
    <title>巴黎</title>
    <ns>0</ns>
    <id>4</id>
    <revision>
      <id>104</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[法國]]
| river = [[塞納河]]
}}
'''巴黎'''（{{lang-en|Paris}}）是[[法國]]的首都，位於[[塞納河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>西班牙</title>
    <ns>0</ns>
    <id>5</id>
    <revision>
      <id>105</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[馬德里]]
| official_languages = [[西班牙語]]
| currency = [[歐元]]
}}
'''西班牙'''是[[歐洲]]國家，與[[法國]]、[[葡萄牙]]接壤。西班牙的首都是[[馬德里]]。

[[en:Spain]]</text>
    </revision>
  </page>
  <page>
    <title>馬德里</title>
    <ns>0</ns>
    <id>6</id>
    <revision>
      <id>106</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[西班牙]]
| river = [[曼薩納雷斯河]]
}}
'''馬德里'''（{{lang-en|Madrid}}）是[[西班牙]]的首都，位於[[曼薩納雷斯河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>葡萄牙</title>
    <ns>0</ns>
    <id>7</id>
    <revision>
      <id>107</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[里斯本]]
| official_languages = [[葡萄牙語]]
| currency = [[歐元]]
}}
'''葡萄牙'''是[[歐洲]]國家，與[[西班牙]]接壤。葡萄牙的首都是[[里斯本]]。

[[en:Portugal]]</text>
    </revision>
  </page>
  <page>
    <title>里斯本</title>
    <ns>0</ns>
    <id>8</id>
    <revision>
      <id>108</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[葡萄牙]]
| river = [[特茹河]]
}}
'''里斯本'''（{{lang-en|Lisbon}}）是[[葡萄牙]]的首都，位於[[特茹河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>意大利</title>
    <ns>0</ns>
    <id>9</id>
    <revision>
      <id>109</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[羅馬]]
| official_languages = [[意大利語]]
| currency = [[歐元]]
}}
'''意大利'''是[[歐洲]]國家，與[[法國]]、[[奧地利]]接壤。意大利的首都是[[羅馬]]。

[[en:Italy]]</text>
    </revision>
  </page>
  <page>
    <title>羅馬</title>
    <ns>0</ns>
    <id>10</id>
    <revision>
      <id>110</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[意大利]]
| river = [[台伯河]]
}}
'''羅馬'''（{{lang-en|Rome}}）是[[意大利]]的首都，位於[[台伯河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>奧地利</title>
    <ns>0</ns>
    <id>11</id>
    <revision>
      <id>111</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[維也納]]
| official_languages = [[德語]]
| currency = [[歐元]]
}}
'''奧地利'''是[[歐洲]]國家，與[[德國]]、[[意大利]]接壤。奧地利的首都是[[維也納]]。

[[en:Austria]]</text>
    </revision>
  </page>
  <page>
    <title>維也納</title>
    <ns>0</ns>
    <id>12</id>
    <revision>
      <id>112</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[奧地利]]
| river = [[多瑙河]]
}}
'''維也納'''（{{lang-en|Vienna}}）是[[奧地利]]的首都，位於[[多瑙河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>波蘭</title>
    <ns>0</ns>
    <id>13</id>
    <revision>
      <id>113</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[華沙]]
| official_languages = [[波蘭語]]
| currency = [[茲羅提]]
}}
'''波蘭'''是[[歐洲]]國家，與[[德國]]接壤。波蘭的首都是[[華沙]]。

[[en:Poland]]</text>
    </revision>
  </page>
  <page>
    <title>華沙</title>
    <ns>0</ns>
    <id>14</id>
    <revision>
      <id>114</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[波蘭]]
| river = [[維斯瓦河]]
}}
'''華沙'''（{{lang-en|Warsaw}}）是[[波蘭]]的首都，位於[[維斯瓦河]]畔。</text>
    </revision>
  </page>
  <page>
    <title>德意志聯邦共和國</title>
    <ns>0</ns>
    <id>15</id>
    <redirect title="德國" />
    <revision>
      <id>115</id>
      <text xml:space="preserve">#重定向 [[德國]]</text>
    </revision>
  </page>
</mediawiki>
