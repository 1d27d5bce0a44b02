# auto with a pretrained language model, for text with few labelled rows or none. It needs the `text` extra.
# --set model=NAME picks another model, and --label-list gives it the tags' descriptions.
based_on: auto
set:
  encode.text:
    - tfidf
    - {use: language_model, views: [mean, matches, peaks, names]}
add:
  method.members:
    - {name: text kernels, method: text_kernels, data: [vectors]}
