package sieve

import (
	"slices"
	"testing"
)

func own(bytes int) []Block { return []Block{{Pointer: new(int), Bytes: bytes}} }

func TestItemsThatAreUsedOncePushOutOneAnother(t *testing.T) {
	s := New[int](30)
	s.Set(0, own(10))
	s.Touch(0)
	s.Set(1, own(10))
	s.Set(2, own(10))
	for key := 3; key < 100; key++ {
		if evicted := s.Set(key, own(10)); !slices.Equal(evicted, []int{key - 2}) {
			t.Fatalf("%d evicts %v", key, evicted)
		}
	}
}

func TestSharedMemoryCountsOnceAndUntilItsLastHolderGoes(t *testing.T) {
	s, shared := New[int](100), own(90)
	for key := range 10 {
		if evicted := s.Set(key, append(own(1), shared...)); evicted != nil {
			t.Fatalf("%d evicts %v", key, evicted)
		}
	}
	if evicted := s.Set(10, own(11)); len(evicted) != 10 {
		t.Errorf("evicted %v", evicted)
	}
}

func TestAnItemCountsForWhatItHoldsNow(t *testing.T) {
	s := New[string](10)
	s.Set("shrunk", own(9))
	s.Set("shrunk", own(1))
	s.Set("removed", own(9))
	s.Remove("removed")
	if evicted := s.Set("new", own(9)); evicted != nil {
		t.Errorf("evicted %v", evicted)
	}
	if evicted := s.Set("huge", own(11)); !slices.Equal(evicted, []string{"shrunk", "new", "huge"}) || len(s.holders) > 0 {
		t.Errorf("evicted %v, and kept %v", evicted, s.holders)
	}
}
