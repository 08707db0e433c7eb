apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  annotations:
    undo.kpatch.io/9196cdf4-1: '{"version":3,"name":"mine","manager":"kpatch-mine-914a52ff","object":"role.rbac.authorization.k8s.io/reader","apiVersion":"rbac.authorization.k8s.io/v1","sequence":1,"time":"2026-12-31T12:42:26.524Z","digest":"bac9cfd84079d2672d6d0575971e6a42","origin":"example.com/shop/infra","file":"patches.yaml","appliedBy":"admin","commit":"690522b6b766fd42fed5d6ea2e03498e584f935d","since":"2026-12-31T12:42:26.507Z","text":{"body":{"rules":[{"$patch":"merge"},{"apiGroups":["example.com"],"resources":["others"],"verbs":["get"]},{"$patch":"delete","resources":["things-3"]}]}},"owners":[{"manager":"helm","operation":"Apply","apiVersion":"rbac.authorization.k8s.io/v1"}],"fields":[{"path":["f:rules"],"intent":"merge","change":{"entries":[{"before":{"value":{"apiGroups":["example.com"],"resources":["things-3"],"verbs":["get","list","watch"]}},"at":3},{"after":{"value":{"apiGroups":["example.com"],"resources":["others"],"verbs":["get"]}},"at":29}],"patched":"47d582d894c508f62c096c07"},"edit":[{"$patch":"merge"},{"apiGroups":["example.com"],"resources":["others"],"verbs":["get"]},{"$patch":"delete","resources":["things-3"]}],"owners":[0]}]}'
  creationTimestamp: "2026-12-31T12:42:26Z"
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:undo.kpatch.io/9196cdf4-1: {}
      f:rules: {}
    manager: kpatch-mine-914a52ff
    operation: Apply
    time: "2026-12-31T12:42:26Z"
  name: reader
  uid: 0bdb7c02-a9d5-41fd-b2b5-4c5de6263185
rules:
- apiGroups:
  - example.com
  resources:
  - things-0
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-1
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-2
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-4
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-5
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-6
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-7
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-8
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-9
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-10
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-11
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-12
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-13
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-14
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-15
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-16
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-17
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-18
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-19
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-20
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-21
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-22
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-23
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-24
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-25
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-26
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-27
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-28
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - things-29
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - example.com
  resources:
  - others
  verbs:
  - get
