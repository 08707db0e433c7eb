package e2e

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/version"
)

func TestScript(t *testing.T) {
	needKpatch(t)
	runScripts(t, "script")
}

func TestNodeScript(t *testing.T) {
	needRealNode(t)
	needBuild(t)
	runScripts(t, "node")
}

func runScripts(t *testing.T, folder string) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                filepath.Join(shared.root, "testdata", folder),
		Setup:              setUpScript,
		Condition:          serverAtLeast,
		RequireUniqueNames: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      scriptCommand("CODE PROGRAM ARGS...", (*script).exits),
			"start":      scriptCommand("NAME PROGRAM ARGS...", (*script).start),
			"await":      scriptCommand("NAME REGEXP", (*script).await),
			"signal":     scriptCommand("NAME INT|TERM|KILL", (*script).signal),
			"finish":     scriptCommand("NAME CODE", (*script).finish),
			"eventually": scriptCommand("[!] REGEXP PROGRAM ARGS...", (*script).eventually),
			"expand":     scriptCommand("FILE ARGS...", (*script).expand),
			"snapshot":   scriptCommand("FILE TYPE ARGS...", (*script).snapshot),
		},
	})
}

// A script is the state that one script's commands share.
type script struct {
	*testscript.TestScript
	negated  bool
	home     string
	children map[string]*child
}

type scriptKey struct{}

func setUpScript(env *testscript.Env) error {
	ctx := context.Background()
	namespace, err := shared.NewNamespace(ctx)
	if err != nil {
		return err
	}
	env.Defer(func() {
		if err := shared.DeleteWorkloads(ctx, namespace); err != nil {
			env.T().Fatal(err)
		}
	})
	// Outside $WORK, where `-f . -R` and `git add` would meet kubectl's cache.
	home := filepath.Join(shared.Dir, "home", namespace)
	env.Values[scriptKey{}] = &script{home: home, children: map[string]*child{}}
	vars, err := environment(home, namespace, shared.Config)
	env.Vars = append(env.Vars, vars...)
	return err
}

// serverAtLeast is the condition [k8s:1.34].
func serverAtLeast(condition string) (bool, error) {
	text, ok := strings.CutPrefix(condition, "k8s:")
	least, err := version.ParseGeneric(text)
	if !ok || err != nil {
		return false, fmt.Errorf("unknown condition %q: a server version reads k8s:1.34", condition)
	}
	return shared.Version.AtLeast(least), nil
}

// scriptCommand checks a command line against its usage, in which "[!]" and "ARGS..." are optional.
func scriptCommand(usage string, run func(*script, []string)) func(*testscript.TestScript, bool, []string) {
	words, negatable := strings.CutPrefix(usage, "[!] ")
	words, variadic := strings.CutSuffix(words, " ARGS...")
	needed := len(strings.Fields(words))
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated && !negatable || len(args) < needed || len(args) > needed && !variadic {
			ts.Fatalf("usage: %s", usage)
		}
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript, s.negated = ts, negated
		run(s, args)
	}
}

// invocation takes the script's environment and pending stdin, which testscript shows only to its own children.
func (s *script) invocation(args []string) invocation {
	env, stdin := filepath.Join(s.home, ".env"), filepath.Join(s.home, ".stdin")
	s.Check(s.Exec("/bin/sh", "-c", `/usr/bin/env -0 >"$0" && /bin/cat >"$1"`, env, stdin))
	vars := strings.Split(strings.TrimSuffix(s.ReadFile(env), "\x00"), "\x00")
	return invocation{dir: s.MkAbs("."), env: vars, stdin: s.ReadFile(stdin), args: args}
}

// show leaves a program's output for the stdout and stderr commands.
func (s *script) show(o outcome) {
	_, _ = io.WriteString(s.Stdout(), o.stdout) // Both write to memory.
	_, _ = io.WriteString(s.Stderr(), o.stderr)
}

func (s *script) conclude(o outcome, code string) {
	s.show(o)
	if strconv.Itoa(o.code) != code {
		s.Fatalf("want exit %s, got exit %d", code, o.code)
	}
}

func (s *script) exits(args []string) {
	o, err := runChild(s.invocation(args[1:]))
	s.Check(err)
	s.conclude(o, args[0])
}

func (s *script) start(args []string) {
	if s.children[args[0]] != nil {
		s.Fatalf("%s is not finished", args[0])
	}
	c, err := startChild(s.invocation(args[1:]))
	s.Check(err)
	s.children[args[0]] = c
	s.Defer(c.kill)
}

func (s *script) child(name string) *child {
	if s.children[name] == nil {
		s.Fatalf("%s was not started", name)
	}
	return s.children[name]
}

func (s *script) await(args []string) {
	s.Check(s.child(args[0]).await(args[1]))
}

func (s *script) signal(args []string) {
	signal, ok := map[string]syscall.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}[args[1]]
	if !ok {
		s.Fatalf("unknown signal %s: use INT, TERM or KILL", args[1])
	}
	c := s.child(args[0])
	if err := c.signal(signal); err != nil {
		s.Fatalf("%v: %s", err, c.wait())
	}
}

func (s *script) finish(args []string) {
	o := s.child(args[0]).wait()
	delete(s.children, args[0])
	s.conclude(o, args[1])
}

func (s *script) eventually(args []string) {
	o, err := pollOutput(s.invocation(args[1:]), args[0], !s.negated)
	s.Check(err)
	s.show(o)
}

// expand replaces only variables that are set, so that $patch stays.
func (s *script) expand(files []string) {
	variable := regexp.MustCompile(`\$(\w+|\{\w+\})`)
	for _, file := range files {
		text := variable.ReplaceAllStringFunc(s.ReadFile(file), func(use string) string {
			return cmp.Or(s.Getenv(strings.Trim(use, "${}")), use)
		})
		s.Check(os.WriteFile(s.MkAbs(file), []byte(text), 0o644))
	}
}

func (s *script) snapshot(args []string) {
	text, err := sharedObjects().snapshot(s.MkAbs("."), s.Getenv("NS"), args[1:])
	s.Check(err)
	s.Check(os.WriteFile(s.MkAbs(args[0]), []byte(text), 0o644))
}
