package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 3, "how many seeds to run")
	together  = flag.Uint64("together", 10, "how many seeds run side by side")
)

const stepsPerRound = 6

// seededScenario is what a round needs from a scenario.
type seededScenario interface {
	base() *baseScenario
	begin(context.Context) error
	change(context.Context) error
	changeAndEnd(context.Context) error
	awaitInvariants(context.Context) error
}

// round is a storm, during which users act and a process is killed or paused. Once the storm is over, every
// invariant must come to hold.
type round struct {
	name   string
	act    func(seededScenario, context.Context) error
	outage func(*replicas, context.Context) error
	// elects has the round begin under a leader that can be paused.
	elects bool
}

// replicas holds the managers of one batch of seeds.
type replicas struct {
	t       *testing.T
	running *framework.Manager
	former  *pausableLeader
}

func (s *scenario) change(ctx context.Context) error {
	if err := errors.Join(s.beginSecondVersion(ctx), s.revertStoppedEdit(ctx)); err != nil {
		return err
	}
	return s.takeRandomSteps(ctx, stepsPerRound)
}

func (s *scenario) changeAndEnd(ctx context.Context) error {
	if err := s.takeRandomSteps(ctx, stepsPerRound/2); err != nil {
		return err
	}
	// The namespace controller waits five seconds, so the seeds of `make test` do without it.
	return s.end(ctx, s.seed%7 == 0)
}

var rounds = []round{
	{"creation, with the manager killed", seededScenario.begin, (*replicas).kill, false},
	{"changes, with the API server restarted", seededScenario.change, (*replicas).restartAPIServer, false},
	{"changes, with the leader paused", seededScenario.change, (*replicas).pauseLeader, true},
	{"changes and deletion, with the manager killed", seededScenario.changeAndEnd, (*replicas).kill, false},
}

func (*replicas) restartAPIServer(ctx context.Context) error {
	return framework.Cluster.RestartAPIServer(ctx)
}

// kill kills the manager and starts it again, as a kubelet would. A manager may exit if its first
// requests fail, so the second attempt is made without faults.
func (r *replicas) kill(ctx context.Context) error {
	m := r.running
	m.Kill()
	if err := freeLease(ctx); err != nil {
		return err
	}
	if m.Restart(ctx) == nil {
		return nil
	}
	defer network.storm(network.storm(nil))
	return m.Restart(ctx)
}

// pauseLeader has another replica take over, which starts without faults.
func (r *replicas) pauseLeader(ctx context.Context) error {
	if err := errors.Join(r.former.pause(), freeLease(ctx)); err != nil {
		return err
	}
	defer network.storm(network.storm(nil))
	r.running = framework.Cluster.RunManager(r.t, "--leader-elect")
	return nil
}

func TestNothingIsLostInAStorm(t *testing.T) {
	require.Positive(t, *together)
	for first, end := *firstSeed, *firstSeed+*seeds; first < end; first += *together {
		count := min(*together, end-first)
		t.Run(fmt.Sprintf("seeds %d to %d", first, first+count-1), func(t *testing.T) { runSeeds(t, first, count) })
	}
	injected := network.injectedCounts()
	t.Logf("injected: %v", injected)
	// A single seed, run again on its own, may well miss one.
	if *seeds >= 3 {
		for _, f := range []fault{conflict, throttled, broken, lost} {
			assert.Positive(t, injected[f], "no request met a %s", f)
		}
	}
}

func runSeeds(t *testing.T, first, count uint64) {
	m, random := &replicas{t: t, running: framework.Cluster.RunManager(t)}, rand.New(rand.NewPCG(first, count))
	var scenarios []seededScenario
	for i := range count {
		seed := first + i
		scenarios = append(scenarios, newScenario(t, seed).withVersions(), newV1alpha1Scenario(t, seed), newSetScenario(t, seed), newKindScenario(t, seed))
	}
	for _, r := range rounds {
		errs := r.run(t, m, scenarios, random)
		for s, err := range errs {
			base := s.base()
			t.Errorf("seed %d on %s, %s: %v\n\nits steps:\n%s\n\nthe manager's log:\n%s\n"+
				"To take the same steps again: make soak-faults SEED=%[1]d SEEDS=1; with the same neighbours: SEED=%[7]d SEEDS=%d",
				base.seed, base.api, r.name, err, strings.Join(base.history, "\n"), logOn(m.running, base), first, count)
		}
		scenarios = slices.DeleteFunc(scenarios, func(s seededScenario) bool { return errs[s] != nil })
	}
}

func logOn(m *framework.Manager, s *baseScenario) string {
	var log strings.Builder
	for _, namespace := range slices.Sorted(maps.Values(s.namespaces)) {
		log.WriteString(m.LogTail(namespace, 5))
	}
	return regexp.MustCompile(`,"stacktrace":.*`).ReplaceAllString(log.String(), "}")
}

// run returns the error of each scenario that has one.
func (r round) run(t *testing.T, m *replicas, scenarios []seededScenario, random *rand.Rand) map[seededScenario]error {
	ctx, errs := t.Context(), make([]error, len(scenarios))
	inEach := func(do func(seededScenario, context.Context) error) {
		var running sync.WaitGroup
		for i, s := range scenarios {
			if errs[i] == nil {
				running.Go(func() { errs[i] = do(s, ctx) })
			}
		}
		running.Wait()
	}
	for _, s := range scenarios {
		s.base().note("round: %s", r.name)
	}
	if r.elects {
		m.running.Kill()
		m.former = startPausableLeader(t)
		m.running = m.former.Manager
	}

	network.storm(rand.New(rand.NewPCG(random.Uint64(), 0)))
	moment, acted := network.afterWrites(1+random.IntN(1+20*len(scenarios))), make(chan struct{})
	go func() {
		defer close(acted)
		inEach(r.act)
	}()
	select {
	case <-moment:
	case <-acted:
	}
	err := r.outage(m, ctx)
	<-acted
	network.storm(nil)
	require.NoError(t, err)

	inEach(seededScenario.awaitInvariants)
	if r.elects {
		// The former leader goes on among objects that it knows nothing of.
		require.NoError(t, m.former.resume())
		assert.NoError(t, m.former.awaitSilentExit())
		inEach(seededScenario.awaitInvariants)
	}
	require.NoError(t, m.running.Err())
	failed := map[seededScenario]error{}
	for i, err := range errs {
		if err != nil {
			failed[scenarios[i]] = err
		}
	}
	return failed
}
