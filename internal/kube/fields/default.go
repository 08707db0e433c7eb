package fields

// Default returns what the schema has the server fill in for a key of this map, or nil.
func (t Type) Default(name string) any {
	if t.atom.Map == nil {
		return nil
	}
	field, _ := t.atom.FindField(name)
	return Rewritten(field.Default, nil, wholeNumbers)
}
