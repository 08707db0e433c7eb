// Package credential finds passwords, tokens and private keys in objects that are no Secrets, and in patches for them.
// kpatch treats what it finds as it does a Secret's values: it masks them, and keeps them out of annotations.
package credential

import (
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kube/fields"
)

// passedOver holds the keys beneath which a name such as token describes something, and never has a credential for its value.
var passedOver = []string{"labels", "matchLabels", "selector", "nodeSelector", "managedFields", "openAPIV3Schema", "description"}

// In returns the credentials in an object, a patch, or any part of either.
func In(v any) []string {
	var found finder
	found.visit(v)
	return found
}

type finder []string

func (f *finder) visit(v any) {
	switch v := v.(type) {
	case string:
		*f = append(*f, inText(v)...)
	case []any:
		f.visitList(v)
	case map[string]any:
		f.visitMap(v, field)
	}
}

func (f *finder) visitList(list []any) {
	for i, entry := range list {
		f.visit(entry)
		flag, _ := entry.(string)
		if !strings.HasPrefix(flag, "-") || strings.Contains(flag, "=") || i+1 == len(list) {
			continue
		}
		if word, _ := list[i+1].(string); !strings.HasPrefix(word, "-") {
			f.named(flag, setting, word)
		}
	}
}

func (f *finder) visitMap(content map[string]any, keysAre naming) {
	// An entry of env gives its value a name, and an operation of a JSON patch gives it a path.
	for _, key := range []string{"name", "path"} {
		if name, _ := content[key].(string); content["value"] != nil {
			f.named(name, setting, content["value"])
		}
	}
	// Beside the name of a Secret, secretKey says which of its keys is meant.
	isReference := content["secretName"] != nil || content["remoteRef"] != nil
	for key, v := range content {
		below, isMap := v.(map[string]any)
		switch {
		case slices.Contains(passedOver, key) || isReference && key == "secretKey":
			continue
		case isMap && key == "data":
			f.visitMap(below, setting)
			continue
		}
		f.named(key, keysAre, v)
		f.visit(v)
	}
}

// named adds a value if its name says that it is a credential. Of a directive, it adds the strings that may become that value.
func (f *finder) named(name string, kind naming, v any) {
	switch v := v.(type) {
	case string:
		if isCredential(name, kind, v) {
			*f = append(*f, v)
		}
	case int64:
		// A setting takes only strings, and the error for a PIN that lacks its quotes would repeat it.
		if kind == setting {
			f.named(name, kind, strconv.FormatInt(v, 10))
		}
	case map[string]any:
		for key, part := range v {
			if !strings.HasPrefix(key, "$") || key == "$patch" {
				continue
			}
			if list, _ := part.([]any); len(list) > 0 {
				part = list[len(list)-1]
			}
			f.named(name, kind, part)
		}
	}
}

// Moved returns the values that env entries have before a change, and take from a Secret after it.
// Whatever their names are, somebody has found them worth hiding.
func Moved(before, after any) []string {
	var moved []string
	switch after := after.(type) {
	case map[string]any:
		old, _ := before.(map[string]any)
		source, _ := after["valueFrom"].(map[string]any)
		if value, _ := old["value"].(string); value != "" && source["secretKeyRef"] != nil {
			return []string{value}
		}
		for key, part := range after {
			if old[key] != nil {
				moved = append(moved, Moved(old[key], part)...)
			}
		}
	case []any:
		old, _ := before.([]any)
		byName := map[string]any{}
		for _, entry := range old {
			byName[fields.NameOf(entry)] = entry
		}
		for i, entry := range after {
			if name := fields.NameOf(entry); name != "" {
				moved = append(moved, Moved(byName[name], entry)...)
			} else if i < len(old) {
				moved = append(moved, Moved(old[i], entry)...)
			}
		}
	}
	return moved
}

// FirstLine returns as much of a value as is looked for in a stored text, where its later lines may be indented or escaped.
func FirstLine(value string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(value), "\n")
	return line
}

// telltale is how many bytes of a credential are too many to store.
const telltale = 4

// AppearsIn reports whether a text has a credential, or either end of one, as a text that was cut out around an edit may.
func AppearsIn(text, credential string) bool {
	return strings.Contains(text, credential[:min(len(credential), telltale)]) || strings.Contains(text, credential[max(len(credential)-telltale, 0):])
}
