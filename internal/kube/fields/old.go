package fields

// Lookup is ValueAt with two results.
func Lookup(obj map[string]any, path Path) (any, bool) {
	found := ValueAt(obj, path)
	return found.Value, found.Present
}

// Given is the method Given, for a single field.
func Given(manifest map[string]any, path Path) Cell { return NewFinder(manifest).Given(path) }
