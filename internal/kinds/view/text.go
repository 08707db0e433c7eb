package view

import (
	"encoding/json"
	"fmt"
	"strings"
)

// MaxQuoted bounds, in characters, what a message quotes from an object.
const MaxQuoted = 300

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// Clip shortens a text to MaxQuoted characters.
func Clip(text string) string {
	characters := 0
	for offset := range text {
		if characters == MaxQuoted {
			return text[:offset] + "..."
		}
		characters++
	}
	return text
}

// Show writes a part of an object as JSON.
func Show(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Sprint(value)
	}
	return string(encoded)
}
