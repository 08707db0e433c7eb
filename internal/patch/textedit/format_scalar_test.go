package textedit

import (
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestNamesArePlainOnlyIfTheLibraryAgrees(t *testing.T) {
	parts := []string{"", "a", "y", "N", "e", "no", "Off", "true", "FALSE", "null", "Null", "inf", "NaN", "0", "12", "_", ".", "/", ":", "-"}
	for i := range len(parts) * len(parts) * len(parts) {
		text := parts[i%len(parts)] + parts[i/len(parts)%len(parts)] + parts[i/len(parts)/len(parts)]
		if spelt, _ := yaml.Marshal(text); canBePlain(text, false) && string(spelt) != text+"\n" {
			t.Errorf("%q is left plain, and the library writes %s", text, spelt)
		}
	}
}
