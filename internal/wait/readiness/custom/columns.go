package custom

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kpatch.io/kpatch/internal/kinds/view"
	"kpatch.io/kpatch/internal/wait/readiness/verdict"
)

// summaryColumns are the printer columns in which a kind's authors tell people how an object is doing.
const summaryColumns vocabulary = `ready status phase state health healthy`

var readyOfWanted = regexp.MustCompile(`^(\d+) ?/ ?(\d+)$`)

// NeedsColumns reports whether neither a rule nor a convention can read the subject's status, so that its printer columns may help.
func (r *Rules) NeedsColumns(s verdict.Subject) bool {
	if s.Object == nil || s.IsBuiltin() || s.IsDeleting() || !hasCustomStatus(s) || r.find(s.GroupKind()) != nil {
		return false
	}
	families, _ := shippedRules()
	if _, known := judgeGatewayAPI(s); known || families.find(s.GroupKind()) != nil {
		return false
	}
	s.Local, s.Related.Columns = true, nil
	return judgeByConventions(s).State == verdict.Unverified
}

// byColumns goes by the worst column. It is ready if one says so, and no other has a word that kpatch does not know.
func byColumns(s verdict.Subject) (verdict.Verdict, bool) {
	columns := slices.DeleteFunc(slices.Clone(s.Related.Columns), func(c verdict.Column) bool { return !summaryColumns.is(c.Name) || c.Cell == "" })
	// Beside a column that answers yes or no, a sentence is only its explanation, in which a word may mean anything.
	saysYes := slices.ContainsFunc(columns, func(c verdict.Column) bool { return strings.EqualFold(c.Cell, "true") })
	var seen []string
	states := map[verdict.State]bool{}
	hasError := false
	for _, c := range columns {
		seen = append(seen, c.Name+" is "+c.Cell)
		if state := stateInColumn(s, c); !saysYes || !strings.Contains(c.Cell, " ") && state != verdict.Unverified {
			states[state], hasError = true, hasError || errorWords.in(c.Cell)
		}
	}
	message := "by its printer columns: " + view.Join(", ", seen...)
	switch {
	case hasError:
		return verdict.Failingf("a column reports an error", "%s", message), true
	case states[verdict.Progressing]:
		return verdict.Progressingf("%s", message), true
	case states[verdict.Held]:
		return verdict.Heldf("%s", message), true
	}
	return verdict.Readyf("%s", message), states[verdict.Ready] && !states[verdict.Unverified]
}

func stateInColumn(s verdict.Subject, c verdict.Column) verdict.State {
	counts := c.Cell
	// A bare number of ready replicas says something only beside the number that is wanted.
	if wanted, known := s.Spec().Number("replicas"); known && strings.EqualFold(c.Name, "ready") && !strings.Contains(counts, "/") {
		counts = fmt.Sprintf("%s/%d", counts, wanted)
	}
	if parts := readyOfWanted.FindStringSubmatch(counts); parts != nil {
		ready, _ := strconv.Atoi(parts[1])
		if wanted, _ := strconv.Atoi(parts[2]); ready < wanted {
			return verdict.Progressing
		}
		return verdict.Ready
	}
	switch {
	case strings.EqualFold(c.Cell, "false") || errorWords.in(c.Cell) || busyWords.in(c.Cell) || unwellWords.in(c.Cell):
		return verdict.Progressing
	case restingWords.is(c.Cell):
		return verdict.Held
	case strings.EqualFold(c.Cell, "true") || goodWords.is(c.Cell):
		return verdict.Ready
	}
	return verdict.Unverified
}
