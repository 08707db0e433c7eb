package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"kpatch.io/kpatch/internal/testing/twins"
)

var _ = addToTwins(func(subjects map[string]*twinKind) {
	subjects["directives"], subjects["kubectl"], subjects["keyed-entries"] = directiveTwins(), kubectlTwins(), keyedEntryTwins()
})

const twinContainers, twinApp = "template/spec/containers", "template/spec/containers/[app]"

// flagsAndEnv has an owner and a controller that keep changing the lists which the patches reach into.
func flagsAndEnv(pieces [][]string, forms ...twins.Patch) *twinKind {
	return podTemplate(twins.Subject{
		Options: [][]string{
			inContainer("app", "args: [--level=v#, -z]", "args: [-a#, --port=#]"), inContainer("app", "env: [{name: E1, value: v#}, {name: E2, value: v#}]"),
			inContainer("side", `image: "side:#"`, `image: "side:#", workingDir: /d#`),
		},
		Edits:  []string{"add " + twinApp + "/args -c#", "remove " + twinApp + "/args/[-c#]", "add " + twinApp + "/env {name: C#, value: c}"},
		Pieces: pieces, Forms: forms,
	})
}

func directiveTwins() *twinKind {
	return flagsAndEnv([][]string{
		inContainer(`"*"`, "image: {$regex: ['^', m#/]}", "workingDir: {$default: /w#}", "env: [{name: E#, value: v#}]", "env: [{name: E#, $patch: delete}]"),
		inContainer("app", "args: [{$patch: merge, $key: '='}, --level=p#]", "args: [{$patch: merge, $key: '='}, --port=1#, -k#]"),
		inContainer("app", "env: [{name: E#, value: {$default: d#}}]", "env: [{name: '*', value: {$regex: ['$', x#]}}]"),
	})
}

func kubectlTwins() *twinKind {
	operation := func(op, path, value, touches string) twins.Patch {
		return twins.Patch{Text: fmt.Sprintf("[{op: %s, path: /template/spec/containers/%s, value: %s}]", op, path, value), Type: "json", Touches: []string{touches}}
	}
	typed := func(patchType, text, touches string) twins.Patch {
		return twins.Patch{Text: text, Type: patchType, Touches: []string{touches}}
	}
	return flagsAndEnv([][]string{inContainer("app", "env: [{name: E#, value: v#}]", "args: [{$patch: merge}, -m#]", `image: "web:#"`)},
		operation("add", "0/args/-", "-j#", twinContainers), operation("add", "0/args/0", "-i#", twinContainers), operation("remove", "0/args/0", "0", twinContainers),
		operation("add", "0/env/-", "{name: J#}", twinContainers), operation("remove", "0/env/0", "0", twinContainers), operation("replace", "0/image", `"web:#"`, twinContainers),
		typed("strategic", inContainer("app", "env: [{name: S#, value: v#}, {name: E#, $patch: delete}]")[0], twinApp+"/env"),
		typed("strategic", inContainer("app", "args: [-s#]")[0], twinApp+"/args"),
		typed("merge", inContainer("app", `image: "web:#", env: [{name: E#, value: v#}]`)[0], twinContainers),
	)
}

func keyedEntryTwins() *twinKind {
	const keyed = "free: {rules: [{$patch: merge, $key: id}, "
	return &twinKind{twins.Subject{
		// The server refuses an apply that leaves a free-form map with no owner.
		Base:    "spec: {free: {kept: 1}}",
		Options: [][]string{inSpec("free: {rules: [{id: 1, a: #}, {id: 2, a: #}]}", "free: {rules: [{id: #, b: #}]}")},
		Edits:   []string{"add spec/free/rules {id: 1#}"},
		Pieces:  [][]string{inSpec(keyed+"{id: #, a: 1#}]}", keyed+"{id: #, b: {$default: 1#}}]}", keyed+"{id: #, $patch: delete}]}", keyed+"{name: '*', c: #}]}")},
	}, schema.GroupVersionResource{Group: "history.test", Version: "v1", Resource: "gadgets"}, "Gadget", nil}
}

const flaggedTemplate = `{apiVersion: v1, kind: PodTemplate, metadata: {name: web}, template: {spec: {containers: [{name: app, image: web, args: [--level=info, -z]}]}}}`

// These patches would act a second time if a rerun took a half-written object for the unpatched one.
func TestKilledPatchesThatReadTheObjectActOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ patch, want string }{
		"json":       {`[{op: remove, path: /template/spec/containers/0/args/0}, {op: add, path: /template/spec/containers/0/args/-, value: -v}]`, `web ["-z","-v"]`},
		"directives": {`template: {spec: {containers: [{name: "*", image: {$regex: ["^", m/]}, args: [{$patch: merge, $key: "="}, --level=debug]}]}}`, `m/web ["--level=debug","-z"]`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.create("helm", flaggedTemplate)
			original := s.snapshot("podtemplate/web")
			apply := []string{"apply", "podtemplate/web", "-p", c.patch, "--force", "--name=mine", "--wait=false"}
			revert := []string{"revert", "podtemplate/web", "--name=mine", "--wait=false"}
			for n, killed := 1, true; killed; n++ {
				t.Logf("killed after request %d", n)
				killed = signalledAt(s, n, anyRequest, (*child).kill, apply...).code == -1
				s.kpatch(apply...).expect(t, 0)
				if got := s.jsonpath("{..image} {..args}", "podtemplate/web"); got != c.want {
					t.Fatalf("got %s, want %s", got, c.want)
				}
				killed = signalledAt(s, n, anyRequest, (*child).kill, revert...).code == -1 || killed
				s.kpatch(revert...).expect(t, 0)
				expectSame(t, original, s.snapshot("podtemplate/web"))
			}
		})
	}
}

func TestRerunsOfPatchesThatReadTheObjectNeedNoRequestForEach(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var templates strings.Builder
	for i := range 20 {
		templates.WriteString("---\n" + strings.Replace(flaggedTemplate, "{name: web}", fmt.Sprintf("{name: web-%d}", i), 1) + "\n")
	}
	s.create("helm", templates.String())
	// The server respells the quantity and adds defaults, which must not look like something left to do.
	args := []string{"apply", "podtemplates", "--all", "--force", "--wait=false",
		"-p", `[{op: add, path: /template/spec/containers/-, value: {name: side, image: side}}]`,
		"-p", `template: {spec: {containers: [{name: "*", image: {$regex: [web, m/web]}, resources: {limits: {cpu: {$default: 0.5}}}}]}}`}
	s.kpatch(args...).expect(t, 0)
	through, p := s.proxied(nil)
	if got := through.kpatch(args...).expect(t, 0); strings.Count(got.stdout, " unchanged\n") != 40 || len(p.Requests()) > 8 {
		t.Errorf("got %s with requests %s", got, p.Requests())
	}
}

func TestAPatchThatCopiesItselfIsRefusedInLittleMemory(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.create("helm", flaggedTemplate)
	var operations strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&operations, "- {op: copy, from: /template, path: /template/copy%d}\n", i)
	}
	s.shell("ulimit -d 1048576; kpatch apply podtemplate/web -f "+s.write("copies.yaml", operations.String())).
		expect(t, 2).printed(t, "copies.yaml:1: podtemplate/web: the patch makes the object larger than 3 MiB")
}

const migratedDeployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "web:1", args: [-a]}]}}}}`

// The page's blocks hold pairs of lines: one for kubectl, and one for kpatch.
func TestMigratingGivesKubectlsObjects(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	check(t, os.CopyFS(filepath.Join(s.dir, "examples"), os.DirFS(filepath.Join(shared.root, "examples"))))
	s.create("helm", migratedDeployment)
	const spec = " -o 'jsonpath={.spec}'"
	original := s.shell("kubectl get deploy/web" + spec).stdout
	expectSameResult := func(wanted, ours string) {
		t.Helper()
		s.shell(ours+" --wait=false").expect(t, 0)
		if got := s.shell("kubectl get deploy/web" + spec).stdout; got != wanted || got == original {
			t.Errorf("%s gives\n%s, and not\n%s", ours, got, wanted)
		}
		s.shell(strings.NewReplacer("kpatch apply", "kpatch revert", " --force", "").Replace(ours)+" --wait=false").expect(t, 0)
	}
	for _, pair := range quoted(t, "docs/guides/migrating.md", `(?m)^(kubectl patch .*\nkpatch .*)$`) {
		theirs, ours, _ := strings.Cut(pair, "\n")
		expectSameResult(s.shell(theirs+" --dry-run=server"+spec).expect(t, 0).stdout, ours)
	}

	s.write("web.yaml", "---\n"+migratedDeployment)
	s.write("kustomization.yaml", blocks(t, "docs/guides/migrating.md", "yaml")[0])
	built := s.shell("kubectl kustomize . | kubectl replace -f - --dry-run=server"+spec).expect(t, 0).stdout
	expectSameResult(built, quoted(t, "docs/guides/migrating.md", `(?m)^(kpatch apply deploy --all .*)$`)[0])
}
