apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  creationTimestamp: "2026-12-31T12:42:26Z"
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:rules: {}
    manager: helm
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
  - things-3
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
