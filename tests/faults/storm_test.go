package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 3, "how many seeds to run")
	together  = flag.Uint64("together", 10, "how many seeds run side by side")
)

const stepsPerRound = 6

// round is a storm, during which users act and a disaster strikes, and then a calm in which every
// invariant must come to hold.
type round struct {
	name     string
	act      func(*world, context.Context) error
	disaster func(context.Context, *manager) error
}

func (w *world) change(ctx context.Context) error { return w.stir(ctx, stepsPerRound) }

func (w *world) changeAndEnd(ctx context.Context) error {
	if err := w.stir(ctx, stepsPerRound/2); err != nil {
		return err
	}
	// The namespace controller waits five seconds, so the seeds of `make test` do without it.
	return w.end(ctx, w.seed%7 == 0)
}

var rounds = []round{
	{"creation, with the manager killed", (*world).begin, killManager},
	{"changes, with the manager killed", (*world).change, killManager},
	{"changes, with the API server restarted", (*world).change, restartAPIServer},
	{"deletion, with the manager killed", (*world).changeAndEnd, killManager},
}

func restartAPIServer(ctx context.Context, _ *manager) error { return cluster.RestartAPIServer(ctx) }

// killManager also plays the kubelet. A manager may end if its first requests fail, so the last try is in calm.
func killManager(ctx context.Context, m *manager) error {
	m.Kill()
	if m.start(ctx) == nil {
		return nil
	}
	defer network.storm(network.storm(nil))
	return m.start(ctx)
}

func TestNothingIsLostInAStorm(t *testing.T) {
	require.Positive(t, *together)
	for first, end := *firstSeed, *firstSeed+*seeds; first < end; first += *together {
		count := min(*together, end-first)
		t.Run(fmt.Sprintf("seeds %d to %d", first, first+count-1), func(t *testing.T) { runSeeds(t, first, count) })
	}
	injected := network.tally()
	t.Logf("injected: %v", injected)
	// A single seed, run again on its own, may well miss one.
	if *seeds >= 3 {
		for _, f := range []fault{conflict, throttled, broken, lost} {
			assert.Positive(t, injected[f], "no request met a %s", f)
		}
	}
}

func runSeeds(t *testing.T, first, count uint64) {
	m, dice := startManager(t), rand.New(rand.NewPCG(first, count))
	var worlds []*world
	for i := range count {
		worlds = append(worlds, newWorld(t, first+i))
	}
	for _, r := range rounds {
		errs := r.play(t, m, worlds, dice)
		for w, err := range errs {
			t.Errorf("seed %d, %s: %v\n\nits steps:\n%s\n\nthe manager's log:\n%s%s\n"+
				"To take the same steps again: make soak-faults SEED=%[1]d SEEDS=1; with the same neighbours: SEED=%[7]d SEEDS=%d",
				w.seed, r.name, err, strings.Join(w.history, "\n"), logOn(m, w.home), logOn(m, w.guest), first, count)
		}
		worlds = slices.DeleteFunc(worlds, func(w *world) bool { return errs[w] != nil })
	}
}

func logOn(m *manager, namespace string) string {
	return regexp.MustCompile(`,"stacktrace":.*`).ReplaceAllString(m.LogTail(namespace, 5), "}")
}

// play returns the error of each world that has one.
func (r round) play(t *testing.T, m *manager, worlds []*world, dice *rand.Rand) map[*world]error {
	ctx, errs := t.Context(), make([]error, len(worlds))
	inEach := func(do func(*world, context.Context) error) {
		var running sync.WaitGroup
		for i, w := range worlds {
			if errs[i] == nil {
				running.Go(func() { errs[i] = do(w, ctx) })
			}
		}
		running.Wait()
	}
	for _, w := range worlds {
		w.note("round: %s", r.name)
	}

	network.storm(rand.New(rand.NewPCG(dice.Uint64(), 0)))
	moment, acted := network.afterWrites(1+dice.IntN(1+20*len(worlds))), make(chan struct{})
	go func() {
		defer close(acted)
		inEach(r.act)
	}()
	select {
	case <-moment:
	case <-acted:
	}
	err := r.disaster(ctx, m)
	<-acted
	network.storm(nil)
	require.NoError(t, err)

	inEach((*world).settle)
	require.NoError(t, m.Err())
	failed := map[*world]error{}
	for i, err := range errs {
		if err != nil {
			failed[worlds[i]] = err
		}
	}
	return failed
}
