package agent

import "testing"

func TestKinds(t *testing.T) {
	kinds := Kinds()
	if len(kinds) != 12 {
		t.Errorf("there are %d kinds", len(kinds))
	}
	for _, kind := range kinds {
		if got, err := ParseKind(kind.String()); got != kind || err != nil {
			t.Errorf("%v is read as %v, %v", kind, got, err)
		}
	}
}
