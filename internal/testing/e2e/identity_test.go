package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// repository makes a git work tree with a remote in a folder of the sandbox.
func (s *sandbox) repository(folder string) {
	s.write(folder+"/.git/config", "[remote \"origin\"]\n\turl = https://git.example.com/team/"+folder+"\n")
}

func TestRecordWithNoSourceIsUnchangedAndStillGuarded(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"in git", "outside git"} {
		t.Run(place, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", configMaps(2))
			if place == "in git" {
				s.repository("shop")
			}
			first, second := setOf(s, "shop/patches/first.yaml", 0), setOf(s, "shop/patches/second.yaml", 1)
			whole := []string{"apply", "-f", "shop/patches", "--patch-set=s", "--prune"}
			s.kpatch(whole...).expect(t, 0)
			for _, target := range []string{"cm/map-0", "cm/map-1"} {
				s.forgetSource(target)
			}
			stored := s.snapshot("cm", "-l", "set=all")

			s.kpatch(whole...).expect(t, 0).printed(t, "map-0 unchanged\nconfigmap/map-1 unchanged")
			s.kpatch(append(whole, "--take-over")...).expect(t, 0).printed(t, "map-0 unchanged\nconfigmap/map-1 unchanged")
			s.kpatch(first...).expect(t, 3).printed(t, "second.yaml still exists")
			expectSame(t, stored, s.snapshot("cm", "-l", "set=all"))

			s.remove(second[2])
			s.kpatch("apply", "-f", setOf(s, "shop/patches/renamed.yaml", 1)[2]).expect(t, 0).printed(t, "continues the patch")
			s.kpatch("status", "cm/map-1", "-o=json").expect(t, 0).printed(t, `"file": "`)
		})
	}
}

// forgetSource makes the records of an object like those of the first two releases, which name no origin or file.
func (s *sandbox) forgetSource(target string) {
	owners, annotations := s.jsonpath("{.metadata.managedFields}", target), s.jsonpath("{.metadata.annotations}", target)
	older := regexp.MustCompile(`\\"(origin|file|pathHash)\\":\\"[^"]*",`).ReplaceAllString(annotations, "")
	if older == annotations {
		s.t.Fatalf("%s has no record with a source: %s", target, annotations)
	}
	s.kubectl("patch", target, "--type=merge", "-p", `{"metadata": {"annotations": `+older+`}}`)
	s.kubectl("patch", target, "--type=merge", "-p", `{"metadata": {"managedFields": `+owners+`}}`)
}

func TestHotfixInALaterStageStopsTheRunBeforeItsFirstWrite(t *testing.T) {
	t.Parallel()
	s, _, _ := newSandbox(t).nearAndFar(configMaps(2))
	s.repository("shop")
	setOf(s, "shop/first.yaml", 0)
	pipeline := []string{"apply", "-f", "shop", "--force", "--contexts=near", "--contexts=far", "--batch=1", "--rollback-on-failure"}
	s.kpatch(pipeline...).expect(t, 0)
	s.kpatch("apply", "cm/map-0", "-p", "data: {a: urgent}", "--name=hotfix", "--force", "--context=far").expect(t, 0)

	setOf(s, "shop/second.yaml", 1)
	s.kpatch(pipeline...).expect(t, 3).printed(t, "the later patch hotfix")
	values := func(context string) string {
		return s.kubectl("get", "cm/map-0", "cm/map-1", "--context="+context, "-o", "jsonpath={.items[*].data.a}")
	}
	if got := values("near") + ", " + values("far"); got != "b, urgent" {
		t.Errorf("the refused run has left %s", got)
	}
	s.kpatch(append(pipeline, "--take-over")...).expect(t, 0)
	if got := values("near") + ", " + values("far"); got != "b b, b b" {
		t.Errorf("the run with consent has left %s", got)
	}
}

// A Secret's record has its digest in the companion.
func TestPatchOfASecretIsKnownByItsContent(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", `{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {key: first-value}}`)
	original := s.snapshot("secret/keys")
	const patch = `{apiVersion: v1, kind: Secret, metadata: {name: keys, annotations: {kpatch.io/force: true}}, stringData: {key: second-value}}`
	s.repository("shop")
	s.repository("infra")
	s.kpatch("apply", "-f", s.write("shop/keys.yaml", patch)).expect(t, 0)
	s.kpatch("apply", "-f", s.write("infra/keys.yaml", patch)).expect(t, 0).printed(t, "unchanged")
	s.kpatch("apply", "-f", s.write("infra/keys.yaml", strings.Replace(patch, "second", "third", 1))).expect(t, 3).printed(t, "another repository")

	s.remove("shop/keys.yaml")
	renamed := s.write("shop/secret.yaml", patch)
	s.kpatch("revert", "-f", renamed).expect(t, 4).printed(t, "the same content")
	s.kpatch("apply", "-f", renamed).expect(t, 0).printed(t, "continues the patch keys.yaml")
	s.kpatch("apply", "secret/keys", "-p", "stringData: {key: third-value}", "--name=rotation", "--force").expect(t, 0)
	s.kpatch("apply", "-f", renamed).expect(t, 3).printed(t, "the later patch rotation")
	s.kpatch("revert", "secret/keys", "--name=rotation").expect(t, 0)
	s.kpatch("revert", "-f", renamed).expect(t, 0)
	expectSame(t, original, s.snapshot("secret/keys"))
	s.expectNoCompanions()
}
