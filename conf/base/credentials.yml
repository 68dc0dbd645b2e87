# No secret belongs in this file. Write the same entry in conf/local/credentials.yml, or set variables: a null here is
# read from FACTPATH_SEARCH_URL, FACTPATH_SEARCH_USERNAME and so on.
search_server:
  url: null        # https://host:9200
  username: null
  password: null
  api_key: null    # Elasticsearch only
  ca_certs: null   # the file of a private certificate authority
