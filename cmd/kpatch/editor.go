package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"kpatch.io/kpatch/internal/problem"
)

// runEditor has the shell start the editor that kubectl would, so that its variable may hold arguments and quotes.
// No signal to kpatch ends it, since that would lose what is not yet saved.
func runEditor(streams genericiooptions.IOStreams, path string) error {
	name := cmp.Or(os.Getenv("KUBE_EDITOR"), os.Getenv("EDITOR"))
	var editor *exec.Cmd
	if runtime.GOOS == "windows" {
		name = cmp.Or(name, "notepad")
		editor = shellCommand(context.Background(), name+` "`+path+`"`)
	} else {
		// Unlike shellCommand, this stays in kpatch's process group, which has the terminal.
		name = cmp.Or(name, "vi")
		editor = exec.Command("/bin/sh", "-c", name+` "$@"`, "sh", path)
	}
	editor.Stdin, editor.Stdout, editor.Stderr = streams.In, streams.Out, streams.ErrOut
	if !isTerminal(streams.Out) {
		// A program is waiting there for the results.
		editor.Stdout = streams.ErrOut
	}
	if err := editor.Run(); err != nil {
		return problem.New(problem.Invalid, "the editor %q failed, so nothing is applied: %w; $KUBE_EDITOR or $EDITOR chooses it", name, err)
	}
	return nil
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
