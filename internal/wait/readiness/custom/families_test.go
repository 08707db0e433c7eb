package custom

import (
	"os"
	"path/filepath"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/testing/sample"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// familyCases is one entry of a file in families/testdata.
type familyCases struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Cases holds, by name, the fields of an object and the outcome under "want".
	Cases map[string]map[string]any `json:"cases"`
}

func TestFamilies(t *testing.T) {
	files, err := filepath.Glob("families/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no families: %v", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			family, err := ParseRules(file, readFamilyFile(t, file))
			if err != nil {
				t.Fatal(err)
			}
			var kinds []familyCases
			if err := utilyaml.UnmarshalStrict(readFamilyFile(t, "families/testdata/"+filepath.Base(file)), &kinds); err != nil || len(kinds) == 0 {
				t.Fatalf("no cases: %v", err)
			}
			for _, kind := range kinds {
				runFamilyCases(t, family, kind)
			}
		})
	}
}

func runFamilyCases(t *testing.T, family *Rules, kind familyCases) {
	for name, content := range kind.Cases {
		t.Run(kind.Kind+" "+name, func(t *testing.T) {
			if err := utilyaml.Unmarshal([]byte(view.Show(content)), &content); err != nil {
				t.Fatal(err)
			}
			content["apiVersion"], content["kind"] = kind.APIVersion, kind.Kind
			s := verdict.Subject{Object: sample.Complete(content), HasStatus: true}
			if family.find(s.GroupKind()) == nil {
				t.Fatal("the family has no rule for this kind")
			}
			sample.Check(t, Judge(s), view.Map(content).Text("want"))
		})
	}
}

func readFamilyFile(t *testing.T, file string) []byte {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestNoTwoFamiliesShareAKind(t *testing.T) {
	files, _ := filepath.Glob("families/*.yaml")
	var all []byte
	for _, file := range files {
		all = append(append(all, "---\n"...), readFamilyFile(t, file)...)
	}
	if _, err := rulesFile("all families").read(all); err != nil {
		t.Error(err)
	}
}
