ladle_needs(jansson libxxhash)
