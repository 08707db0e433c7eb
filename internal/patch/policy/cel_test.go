package policy

import "testing"

func TestDynIsLeftOutOnlyAroundItself(t *testing.T) {
	for e, isWhole := range map[expr]bool{
		`dyn(f(a))`: true, `dyn(")\"" + a)`: true, `dyn(a).b`: false, `dyn(a) + dyn(b)`: false, `dyn("(") + f(")")`: false, `a`: false,
	} {
		if got := dyn(e); (got == e) != isWhole {
			t.Errorf("%s became %s", e, got)
		}
	}
}
