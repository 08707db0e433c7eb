package report

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"kpatch.io/kpatch/internal/fleet"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

func (rec *recording) advance(by time.Duration) {
	rec.mutex.Lock()
	rec.elapsed += by
	rec.mutex.Unlock()
	rec.tick()
}

func rollingOut(done int64) verdict.Verdict {
	return verdict.Verdict{State: verdict.Progressing, Message: fmt.Sprintf("%d of 4 replicas", done), Done: done, Total: 4}
}

func awaiting(n int) []fleet.Awaited {
	awaited := make([]fleet.Awaited, n)
	for i := range awaited {
		awaited[i] = fleet.Awaited{Ref: deployment(fmt.Sprint("web-", i)), Action: fleet.Patched}
	}
	return awaited
}

func TestLog(t *testing.T) {
	rec := record(Options{})
	rec.WaitBegan(awaiting(1))
	rec.Progress(0, rollingOut(0))
	rec.Progress(0, rollingOut(1))
	rec.Progress(0, rollingOut(2))
	rec.advance(restateInterval)
	rec.Progress(0, verdict.Verdict{State: verdict.Progressing, Message: "ErrImagePull"})
	rec.advance(heartbeatInterval - restateInterval)
	rec.advance(time.Second)
	rec.Progress(0, verdict.Verdict{State: verdict.Ready, Message: "4 of 4 replicas"})
	rec.Finish(fleet.Outcome{Results: []*fleet.Result{{Ref: deployment("web-0"), Action: fleet.Patched, State: verdict.Ready}}})
	expectText(t, &rec.err, `
[0:00] deployment.apps/web-0 patched, progressing: 0 of 4 replicas
[0:05] deployment.apps/web-0 progressing: 2 of 4 replicas
[0:05] deployment.apps/web-0 progressing: ErrImagePull
[0:30] still waiting: 1 progressing
  deployment.apps/web-0: ErrImagePull
[0:31] deployment.apps/web-0 ready: 4 of 4 replicas
done in 31s: 1 patched; 1 ready
`)
}

func TestLogLeavesOutManyObjectsThatWereReadyAtOnce(t *testing.T) {
	rec := record(Options{})
	rec.WaitBegan(awaiting(50))
	for i := range 49 {
		rec.Progress(i, verdict.Verdict{State: verdict.Ready})
	}
	rec.Progress(49, rollingOut(3))
	rec.WaitEnded()
	expectText(t, &rec.err, "[0:00] deployment.apps/web-49 patched, progressing: 3 of 4 replicas\n")
}

// frameOf draws a wait in which the first object is ready, the last has failed and the rest roll out.
func frameOf(objects, width, height int) []string {
	rec := record(Options{})
	rec.stderr.size = func() (int, int) { return width, height }
	rec.WaitBegan(awaiting(objects))
	defer rec.WaitEnded()
	rec.Progress(0, verdict.Verdict{State: verdict.Ready, Message: "done", Done: 4, Total: 4})
	for i := 1; i < objects-1; i++ {
		rec.Progress(i, rollingOut(2))
	}
	rec.advance(3 * time.Second)
	rec.Progress(objects-1, verdict.Verdict{State: verdict.Failed, Message: "日本語\x1b[2J\n" + strings.Repeat("long ", 30)})
	rec.advance(62 * time.Second)
	rec.mutex.Lock()
	defer rec.mutex.Unlock()
	return liveView{rec.printer}.frame(rec.board, false)
}

func TestLiveFrames(t *testing.T) {
	for _, tt := range []struct {
		objects, width, height int
		want                   string
	}{
		{3, 90, 24, `
  waiting 1:05: 1 ready, 1 failed, 1 progressing
✓ deployment.apps/web-0 ready       ██████████ 4/4 0:00 done
⠋ deployment.apps/web-1 progressing █████░░░░░ 2/4 1:05 2 of 4 replicas
✗ deployment.apps/web-2 failed                     0:03 日本語\x1b[2J long long long lon…`},
		{30, 50, 5, `
  waiting 1:05: 1 ready, 1 failed, 28 progressing
✗ …loyment.apps/web-29 0:03 日本語\x1b[2J long l…
⠋ …ployment.apps/web-1 1:05 2 of 4 replicas
  and 27 more`},
	} {
		if got := "\n" + strings.Join(frameOf(tt.objects, tt.width, tt.height), "\n"); got != tt.want {
			t.Errorf("got%s\nwant%s", got, tt.want)
		}
	}
}

func TestObstacleComesFirst(t *testing.T) {
	got := causeFirst(verdict.Progressingf("1 of 3 replicas updated").Blaming(&verdict.PodProblem{
		Pod: "web-1", Container: "app", Reason: "CrashLoopBackOff", Message: "exited with code 1",
	}))
	if want := "CrashLoopBackOff: exited with code 1 (pod web-1 container app); 1 of 3 replicas updated"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheCauseOfACrashSurvivesTheCut(t *testing.T) {
	killed := verdict.PodProblem{Pod: "web-5d9c", Container: "app", Reason: "CrashLoopBackOff", Message: "exited with code 137", ExitCode: new(int64(137))}
	outOfMemory := killed
	outOfMemory.Message, outOfMemory.ExitReason = killed.Message+" (OOMKilled)", "OOMKilled"
	for width := 60; width < 120; width++ {
		for _, crash := range []verdict.PodProblem{killed, outOfMemory} {
			rec := record(Options{})
			rec.stderr.size = func() (int, int) { return width, 24 }
			rec.WaitBegan(awaiting(1))
			rec.Progress(0, verdict.Failedf("0 of 1 replicas updated").WithProgress(0, 1).Blaming(&crash))
			rec.mutex.Lock()
			line := liveView{rec.printer}.frame(rec.board, false)[1]
			rec.mutex.Unlock()
			rec.WaitEnded()
			if strings.Contains(crash.Message, "OOMKilled") != strings.Contains(line, "OOMKilled") || strings.Contains(line, "code 1") && !strings.Contains(line, "code 137") {
				t.Errorf("%d columns: %s", width, line)
			}
		}
	}
}

func TestLiveFrameFitsAnyWindow(t *testing.T) {
	for _, width := range []int{1, 2, 5, 20, 69, 70, 89, 90, 200} {
		for height := range 10 {
			frame := frameOf(6, width, height)
			if len(frame) > max(height-1, 1) {
				t.Errorf("%d×%d: %d lines", width, height, len(frame))
			}
			for _, line := range frame {
				if ansi.StringWidth(line) >= width {
					t.Errorf("%d×%d: %q is too wide", width, height, line)
				}
			}
		}
	}
}
