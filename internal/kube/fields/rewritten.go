package fields

// Rewritten returns a copy of a value with other keys and scalars. A nil function leaves those as they are.
func Rewritten(v any, key func(string) string, scalar func(any) any) any {
	switch v := v.(type) {
	case map[string]any:
		content := make(map[string]any, len(v))
		for name, part := range v {
			if key != nil {
				name = key(name)
			}
			content[name] = Rewritten(part, key, scalar)
		}
		return content
	case []any:
		list := make([]any, len(v))
		for i, entry := range v {
			list[i] = Rewritten(entry, key, scalar)
		}
		return list
	}
	if scalar == nil {
		return v
	}
	return scalar(v)
}
