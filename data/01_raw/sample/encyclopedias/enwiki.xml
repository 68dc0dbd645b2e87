<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" version="0.11" xml:lang="en">
  <siteinfo>
    <sitename>Wikipedia</sitename>
    <dbname>enwiki</dbname>
  </siteinfo>
  <page>
    <title>Germany</title>
    <ns>0</ns>
    <id>1</id>
    <revision>
      <id>101</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Berlin]]
| official_languages = [[German language|German]]
| currency = [[Euro]]
}}
'''Germany''' is a country in [[Europe]]. It borders [[France]] and [[Austria]] and [[Poland]]. The capital of Germany is [[Berlin]].</text>
    </revision>
  </page>
  <page>
    <title>Berlin</title>
    <ns>0</ns>
    <id>2</id>
    <revision>
      <id>102</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Federal Republic of Germany|Germany]]
| river = [[Spree]]
}}
'''Berlin''' is the capital of [[Germany]]. It lies on the [[Spree]].</text>
    </revision>
  </page>
  <page>
    <title>France</title>
    <ns>0</ns>
    <id>3</id>
    <revision>
      <id>103</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Paris]]
| official_languages = [[French language|French]]
| currency = [[Euro]]
}}
'''France''' is a country in [[Europe]]. It borders [[Germany]] and [[Spain]] and [[Italy]]. The capital of France is [[Paris]].</text>
    </revision>
  </page>
  <page>
    <title>Paris</title>
    <ns>0</ns>
    <id>4</id>
    <revision>
      <id>104</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[France]]
| river = [[Seine]]
}}
'''Paris''' is the capital of [[France]]. It lies on the [[Seine]].</text>
    </revision>
  </page>
  <page>
    <title>Spain</title>
    <ns>0</ns>
    <id>5</id>
    <revision>
      <id>105</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Madrid]]
| official_languages = [[Spanish language|Spanish]]
| currency = [[Euro]]
}}
'''Spain''' is a country in [[Europe]]. It borders [[France]] and [[Portugal]]. The capital of Spain is [[Madrid]].</text>
    </revision>
  </page>
  <page>
    <title>Madrid</title>
    <ns>0</ns>
    <id>6</id>
    <revision>
      <id>106</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Spain]]
| river = [[Manzanares]]
}}
'''Madrid''' is the capital of [[Spain]]. It lies on the [[Manzanares]].</text>
    </revision>
  </page>
  <page>
    <title>Portugal</title>
    <ns>0</ns>
    <id>7</id>
    <revision>
      <id>107</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Lisbon]]
| official_languages = [[Portuguese language|Portuguese]]
| currency = [[Euro]]
}}
'''Portugal''' is a country in [[Europe]]. It borders [[Spain]]. The capital of Portugal is [[Lisbon]].</text>
    </revision>
  </page>
  <page>
    <title>Lisbon</title>
    <ns>0</ns>
    <id>8</id>
    <revision>
      <id>108</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Portugal]]
| river = [[Tagus]]
}}
'''Lisbon''' is the capital of [[Portugal]]. It lies on the [[Tagus]].</text>
    </revision>
  </page>
  <page>
    <title>Italy</title>
    <ns>0</ns>
    <id>9</id>
    <revision>
      <id>109</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Rome]]
| official_languages = [[Italian language|Italian]]
| currency = [[Euro]]
}}
'''Italy''' is a country in [[Europe]]. It borders [[France]] and [[Austria]]. The capital of Italy is [[Rome]].</text>
    </revision>
  </page>
  <page>
    <title>Rome</title>
    <ns>0</ns>
    <id>10</id>
    <revision>
      <id>110</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Italy]]
| river = [[Tiber]]
}}
'''Rome''' is the capital of [[Italy]]. It lies on the [[Tiber]].</text>
    </revision>
  </page>
  <page>
    <title>Austria</title>
    <ns>0</ns>
    <id>11</id>
    <revision>
      <id>111</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Vienna]]
| official_languages = [[German language|German]]
| currency = [[Euro]]
}}
'''Austria''' is a country in [[Europe]]. It borders [[Germany]] and [[Italy]]. The capital of Austria is [[Vienna]].</text>
    </revision>
  </page>
  <page>
    <title>Vienna</title>
    <ns>0</ns>
    <id>12</id>
    <revision>
      <id>112</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Austria]]
| river = [[Danube]]
}}
'''Vienna''' is the capital of [[Austria]]. It lies on the [[Danube]].</text>
    </revision>
  </page>
  <page>
    <title>Poland</title>
    <ns>0</ns>
    <id>13</id>
    <revision>
      <id>113</id>
      <text xml:space="preserve">{{Infobox country
| capital = [[Warsaw]]
| official_languages = [[Polish language|Polish]]
| currency = [[Polish złoty]]
}}
'''Poland''' is a country in [[Europe]]. It borders [[Germany]]. The capital of Poland is [[Warsaw]].</text>
    </revision>
  </page>
  <page>
    <title>Warsaw</title>
    <ns>0</ns>
    <id>14</id>
    <revision>
      <id>114</id>
      <text xml:space="preserve">{{Infobox settlement
| country = [[Poland]]
| river = [[Vistula]]
}}
'''Warsaw''' is the capital of [[Poland]]. It lies on the [[Vistula]].</text>
    </revision>
  </page>
  <page>
    <title>Federal Republic of Germany</title>
    <ns>0</ns>
    <id>15</id>
    <redirect title="Germany" />
    <revision>
      <id>115</id>
      <text xml:space="preserve">#REDIRECT [[Germany]]</text>
    </revision>
  </page>
</mediawiki>
