package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/kube/object"
	"kpatch.io/kpatch/internal/testing/testcluster/proxy"
)

func golden(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(shared.root, "testdata", "golden", name))
	check(t, err)
	return strings.TrimSpace(string(text))
}

// record returns the annotation that holds a manager's record.
func (s *sandbox) record(target, manager string) (key, text string) {
	var annotations map[string]string
	check(s.t, json.Unmarshal([]byte(s.jsonpath("{.metadata.annotations}", target)), &annotations))
	for key, text := range annotations {
		if strings.HasPrefix(key, object.UndoPrefix) && strings.Contains(text, `"manager":"`+manager+`"`) {
			return key, text
		}
	}
	s.t.Fatalf("%s has no record of %s: %v", target, manager, annotations)
	return "", ""
}

// forgeRecord replaces a record and leaves its owner as it is, as anybody who can edit the object can.
func (s *sandbox) forgeRecord(target, key, text string) {
	owners := s.jsonpath("{.metadata.managedFields}", target)
	s.kubectl("patch", target, "--patch-file", s.write("forged.json", fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, fields.JSON(text))))
	s.kubectl("patch", target, "--type=merge", "-p", `{"metadata": {"managedFields": `+owners+`}}`)
}

// Clusters hold what released versions wrote, so the golden files must never change.
func TestGoldenRecordIsWrittenAndRead(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", golden(t, "object.yaml"))
	original, manager := s.snapshot("deploy/web"), golden(t, "manager.txt")
	// A file's record has a hash of its path, which differs from run to run.
	s.kpatch("apply", "-p", golden(t, "patch.yaml"), "-o", "json").expect(t, 0).printed(t, `"fieldManager": "`+manager+`"`)
	key, written := s.record("deploy/web", manager)
	written = regexp.MustCompile(`"(time|since)":"[^"]+"`).ReplaceAllString(written, `"$1":"2026-01-02T03:04:05Z"`)
	if want := golden(t, "record-v3.json"); written != want {
		t.Errorf("got the record\n%s\nwant\n%s", written, want)
	}
	s.forgeRecord("deploy/web", key, golden(t, "record-v1.json"))
	s.kpatch("status", "deploy/web", "-o", "json").expect(t, 0).printed(t, "2026-01-02T03:04:05Z")
	s.kpatch("revert", "deploy/web", "--name", manager).expect(t, 0)
	expectSame(t, original, s.snapshot("deploy/web"))
}

func TestBadRecordIsAClearErrorAndChangesNothing(t *testing.T) {
	t.Parallel()
	s, c, manager := newSandbox(t), changes()["set"], object.Named("mine").Manager
	s.create("helm", c.original)
	s.kpatch(c.apply()...).expect(t, 0)
	key, good := s.record(c.target, manager)
	for text, want := range map[string]string{
		good[:len(good)/2]: "is damaged",
		strings.Replace(good, `"version":3`, `"version":4`, 1):              "use a newer kpatch",
		strings.Replace(good, `"f:data","f:a"`, `"f:metadata","f:name"`, 1): `no patch can change "metadata.name"`,
	} {
		s.forgeRecord(c.target, key, text)
		before := s.snapshot(c.target)
		s.kpatch(c.revert()...).expect(t, 5).printed(t, want)
		s.kpatch(c.apply()...).expect(t, 5).printed(t, want)
		s.kpatch("status").expect(t, 1).printed(t, want)
		expectSame(t, before, s.snapshot(c.target))
	}
}

func TestRecordCannotPointAtAnotherSecret(t *testing.T) {
	t.Parallel()
	s, c, manager := newSandbox(t), changes()["secret"], object.Named("mine").Manager
	s.create("helm", c.original)
	s.kubectl("create", "secret", "generic", "other", "--from-literal=record=private")
	s.kpatch(c.apply()...).expect(t, 0)
	key, text := s.record(c.target, manager)
	s.forgeRecord(c.target, key, regexp.MustCompile(`"companion":"[^"]+"`).ReplaceAllString(text, `"companion":"other"`))
	through, p := s.proxied(nil)
	through.kpatch(c.revert()...).expect(t, 5).printed(t, "cannot restore")
	if countRequests(p, func(r proxy.Request) bool { return strings.HasSuffix(r.Path, "/other") }) > 0 {
		t.Errorf("the other Secret was asked for: %s", p.Requests())
	}
}

func TestRecordThatDoesNotFitIsRefused(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.kubectl("create", "configmap", "large", "--from-file", s.write("a", strings.Repeat("x", 300<<10)))
	args := []string{"apply", "cm/large", "-p", "data: {a: small}", "--force"}
	s.kpatch(args...).expect(t, 2).printed(t, "pass --no-undo")
	s.kpatch(append(args, "--no-undo")...).expect(t, 0)
	s.expectData("cm/large", `{"a":"small"}`)
}
