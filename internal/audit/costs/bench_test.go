package costs

import "testing"

func floodedForge(scrapers int) []Request {
	return newGenerator(1, sites[0]).log(traffic{people: scrapers / 20, scrapers: scrapers})
}

func BenchmarkAdd(b *testing.B) {
	log, tally := floodedForge(400_000), NewTally()
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		tally.Add(&log[i%len(log)])
	}
}

// BenchmarkAnalyze takes a sample that is nearly full, so no log takes longer.
func BenchmarkAnalyze(b *testing.B) {
	tally := NewTally()
	for _, r := range floodedForge(72_000) {
		tally.Add(&r)
	}
	b.ReportAllocs()
	for b.Loop() {
		tally.Analyze(nil)
	}
}
