# What holds in every cluster, unless its own file says otherwise.
image:
  name: web
  tag: 1.9
