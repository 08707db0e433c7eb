package realnode

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"kpatch.io/kpatch/internal/testing/testcluster/behaviour"
)

// script is the shell program that behaves as b says. Probes find /ready and /live on port 8080, for as long as those files exist.
// A pod's containers share that port, so only the first to start answers.
func script(b behaviour.Behaviour) string {
	const (
		begin = "trap 'exit 0' TERM; echo starting; "
		serve = "httpd -p 8080 -h /www 2>/dev/null; echo working; "
		fail  = "echo 'fatal: cannot reach the database' >&2; exit 1"
		// A shell runs its trap during wait, but not during a command in the foreground.
		rest = "sleep 1000000 & wait"
	)
	pause := fmt.Sprintf("sleep %.0f & wait $!; ", b.Delay.Seconds())
	switch b.Word {
	case behaviour.Complete:
		return begin + "echo done"
	case behaviour.Fail, behaviour.Crash:
		return begin + fail
	case behaviour.CrashAfter:
		return begin + serve + pause + fail
	case behaviour.Unready:
		return begin + "rm /www/ready; " + serve + rest
	case behaviour.Unhealthy:
		return begin + "rm /www/live; " + serve + rest
	case behaviour.Slow:
		return begin + "rm /www/ready; " + serve + pause + "touch /www/ready; " + rest
	case behaviour.Linger:
		return begin + "trap '" + pause + "exit 0' TERM; " + serve + rest
	case behaviour.FailOnce, behaviour.OOM:
		return "echo 'only the stand-in kubelet plays " + string(b.Word) + "' >&2; exit 64"
	default:
		return begin + serve + rest
	}
}

// commands are those that a pod may name. Debian's static shell finds busybox's others by itself.
var commands = []string{"sh", "sleep", "cat", "echo", "test", "true", "false", "httpd", "nslookup", "wget"}

func busyboxLayer(busybox string) ([]byte, error) {
	entries := []tar.Header{
		{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777},
		{Typeflag: tar.TypeDir, Name: "www/", Mode: 0o777},
		{Typeflag: tar.TypeReg, Name: "www/ready", Mode: 0o644},
		{Typeflag: tar.TypeReg, Name: "www/live", Mode: 0o644},
	}
	for _, name := range commands {
		entries = append(entries, tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + name, Linkname: "busybox"})
	}
	return layer(busybox, entries)
}

// layer archives a static program in /bin, and entries that have no content.
func layer(program string, entries []tar.Header) ([]byte, error) {
	data, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	if err := archive.WriteHeader(&tar.Header{Name: "bin/" + filepath.Base(program), Mode: 0o755, Size: int64(len(data))}); err != nil {
		return nil, err
	}
	_, err = archive.Write(data)
	for _, entry := range entries {
		err = errors.Join(err, archive.WriteHeader(&entry))
	}
	err = errors.Join(err, archive.Close())
	return out.Bytes(), err
}
