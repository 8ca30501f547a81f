package lease

import "testing"

func TestALoneNodeDoesNotWaitForItsLastRun(t *testing.T) {
	docs := &line{shelf: new(shelf)}
	for run := range 2 {
		l := New[int](docs, "job", "lease")
		l.Alone()
		if err := l.Take(t.Context(), nil); err != nil {
			t.Fatalf("run %d: %v", run, err)
		}
	}
}
