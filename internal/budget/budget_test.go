package budget

import (
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
)

func take(t *testing.T, a *Account, n int64, want error, held int64) {
	t.Helper()
	if err := a.Take(n); !errors.Is(err, want) || a.budget.held.Load() != held {
		t.Fatalf("Take(%d) = %v with %d held, want %v with %d", n, err, a.budget.held.Load(), want, held)
	}
}

func TestAccountsShareTheLimit(t *testing.T) {
	var b Budget
	first, second := b.Open(100), b.Open(100)
	take(t, first, Free+60, nil, 60)
	take(t, second, Free+41, ErrSpent, 60)
	take(t, second, Free+40, nil, 100)
	take(t, first, 1, ErrSpent, 100)
	take(t, first, -70, nil, 40)
	take(t, second, 60, nil, 100)
}

func TestOneAloneAndSmallOnesAreNeverRefused(t *testing.T) {
	var b Budget
	large, small := b.Open(100), b.Open(100)
	take(t, large, Free+1000, nil, 1000)
	take(t, small, Free, nil, 1000)
	take(t, small, 1, ErrSpent, 1000)
	take(t, large, -1, nil, 999)
}

func TestAClosedAccountCountsNoMore(t *testing.T) {
	var b Budget
	a := b.Open(100)
	take(t, a, Free+50, nil, 50)
	a.Close()
	a.Close()
	take(t, a, 500, nil, 0)
	take(t, a, -550, nil, 0)
}

func TestANilAccountHasNoLimit(t *testing.T) {
	if err := (*Account)(nil).Take(1 << 40); err != nil {
		t.Fatal(err)
	}
}

func TestAMeterGivesBackOnlyWhatItRead(t *testing.T) {
	var b Budget
	a := b.Open(100)
	take(t, a, Free+10, nil, 10)
	m := &Meter{Reader: strings.NewReader("hello"), Account: a}
	if got, err := io.ReadAll(m); string(got) != "hello" || err != nil || b.held.Load() != 15 {
		t.Fatalf("read %q, %v with %d held", got, err, b.held.Load())
	}
	m.Forget()
	m.Forget()
	take(t, a, 0, nil, 10)
}

func TestAMeterThatDroppedBytesStaysFailed(t *testing.T) {
	var b Budget
	other := b.Open(100)
	take(t, other, Free+100, nil, 100)
	m := &Meter{Reader: strings.NewReader(strings.Repeat("x", 2*Free)), Account: b.Open(100)}
	for try := range 2 {
		if _, err := io.ReadAll(m); !errors.Is(err, ErrSpent) {
			t.Fatalf("try %d: %v", try, err)
		}
		other.Close()
	}
}

func TestEverythingComesBack(t *testing.T) {
	var b Budget
	var group sync.WaitGroup
	for range 50 {
		a := b.Open(4 * Free)
		for range 3 {
			group.Go(func() {
				for range 100 {
					if a.Take(Free) == nil && a.Take(-Free/2) != nil {
						t.Error("giving back failed")
					}
				}
				a.Close()
			})
		}
	}
	if group.Wait(); b.held.Load() != 0 {
		t.Errorf("%d bytes are still held", b.held.Load())
	}
}
