package apply_test

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"kpatch.io/kpatch/internal/kube/cluster"
	"kpatch.io/kpatch/internal/kube/fields"
	"kpatch.io/kpatch/internal/problem"
)

// longList is a patch of many entries, and an object with as many.
type longList struct {
	// size is a tenth of about the most entries whose undo record fits in the annotations.
	size int
	// around puts entries in their list. live and patched spell the entry with a number, and header starts the patch's list.
	around, header, live, patched string
}

const (
	inArgs  = "containers: [{name: app, args: [%s]}]"
	inEnv   = "containers: [{name: app, env: [%s]}]"
	inRules = "rules: [%s]"
)

var longLists = map[string]longList{
	"merge args":   {200, inArgs, "{$patch: merge}, ", "--old-%d=1", "--new-%d=1"},
	"change args":  {200, inArgs, `{$patch: merge, $key: "="}, `, "--old-%d=1", "--old-%d=2"},
	"delete args":  {200, inArgs, "", "--old-%d=1", "{$patch: delete, $value: --old-%d=1}"},
	"add env":      {40, inEnv, "", "{name: OLD_%d, value: a}", "{name: NEW_%d, value: b}"},
	"change env":   {40, inEnv, "", "{name: OLD_%d, value: a}", "{name: OLD_%d, value: b}"},
	"delete env":   {40, inEnv, "", "{name: OLD_%d, value: a}", "{name: OLD_%d, $patch: delete}"},
	"add keyed":    {200, inRules, "{$patch: merge, $key: id}, ", "{id: old-%d, v: a}", "{id: new-%d, v: b}"},
	"change keyed": {200, inRules, "{$patch: merge, $key: id}, ", "{id: old-%d, v: a}", "{id: old-%d, v: b}"},
	"delete keyed": {200, inRules, "{$patch: merge, $key: id}, ", "{id: old-%d, v: a}", "{id: old-%d, $patch: delete}"},
}

func numbered(format string, count int) string {
	entries := make([]string, count)
	for i := range entries {
		entries[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(entries, ", ")
}

// unmetered is a transport that stops a meter while the simulated server is at work.
type unmetered struct {
	http.RoundTripper
	stop, start func()
}

func (u unmetered) RoundTrip(request *http.Request) (*http.Response, error) {
	u.stop()
	defer u.start()
	return u.RoundTripper.RoundTrip(request)
}

// play applies the patch, applies it again and reverts it. The meter is stopped at first, and runs only during kpatch's own work.
func (l longList) play(t testing.TB, size int, start, stop func()) {
	w := newWorld(t)
	client, err := cluster.New(&rest.Config{Host: "http://127.0.0.1", Transport: unmetered{w, stop, start}})
	w.check(err)
	w.engine.Client = client
	// One more entry than the patch has keeps the list from becoming empty.
	helm(fmt.Sprintf(l.around, numbered(l.live, size+1)))(w)
	original := fields.JSON(w.Get().Object["spec"])
	body := "a --force: " + fmt.Sprintf(l.around, l.header+numbered(l.patched, size))
	for i, do := range []action{patch(body), patch(body), revert("a")} {
		start()
		result := do(w)
		stop()
		if w.check(reportOf(result).err); result.Changes() == (i == 1) {
			t.Fatalf("run %d of three: Changes is %v", i+1, result.Changes())
		}
	}
	if got := fields.JSON(w.Get().Object["spec"]); got != original {
		t.Fatalf("the revert leaves %.200s, want %.200s", got, original)
	}
}

// Allocations stand in for time, which would depend on the machine.
func TestALongListCostsInProportionToItsLength(t *testing.T) {
	for name, list := range longLists {
		allocations := func(size int) (count uint64) {
			var before, after runtime.MemStats
			list.play(t, size, func() { runtime.ReadMemStats(&before) }, func() {
				runtime.ReadMemStats(&after)
				count += after.Mallocs - before.Mallocs
			})
			return count
		}
		if few, many := allocations(20), allocations(200); many > 11*few {
			t.Errorf("%s: 20 entries take %d allocations, and 200 take %d", name, few, many)
		}
	}
}

func TestRecordThatDoesNotFitGetsARemedyThatIsLeft(t *testing.T) {
	manyVariables := fmt.Sprintf(inEnv, numbered("{name: NEW_%d, value: b}", 1000))
	play(t, map[string][]turn{"with and without values": {
		{do: helm("image: v1"), spec: "image: v1", owners: "helm: image"},
		{do: patch("a: " + manyVariables), exit: problem.Invalid, says: "hold 256 KiB in all; pass --no-undo"},
		{do: patch("a --no-undo: " + manyVariables), exit: problem.Invalid, says: "hold 256 KiB in all; patch fewer fields"},
	}})
}

// BenchmarkLongLists also shows the searches that allocate nothing.
func BenchmarkLongLists(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(longLists)) {
		for _, size := range []int{longLists[name].size, 10 * longLists[name].size} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				b.StopTimer()
				for range b.N {
					longLists[name].play(b, size, b.StartTimer, b.StopTimer)
				}
			})
		}
	}
}
