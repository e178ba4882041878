package faults

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// renewDeadline is the manager's. The tests hand the Lease on early, but must wait for this in full.
const renewDeadline = 10 * time.Second

// pausableLeader is a manager with a way of its own into the proxy, which tells its writes from any other's.
type pausableLeader struct {
	*framework.Manager
	host string
	// gate is locked to keep its writes waiting.
	gate     sync.RWMutex
	pausedAt time.Time

	mu     sync.Mutex
	writes []string
}

func startPausableLeader(t *testing.T) *pausableLeader {
	t.Helper()
	l := &pausableLeader{}
	server := httptest.NewUnstartedServer(l)
	server.EnableHTTP2, server.Config.ErrorLog = true, network.forward.ErrorLog
	server.StartTLS()
	t.Cleanup(server.Close)
	l.host = server.Listener.Addr().String()
	config := rest.CopyConfig(network.config)
	config.Host, config.CAData = server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	kubeconfig, err := framework.Cluster.WriteKubeconfig("pausable", config)
	require.NoError(t, err)
	l.Manager = startLeader(t, "--kubeconfig="+kubeconfig)
	return l
}

func (l *pausableLeader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && !isElection(r) && !strings.HasSuffix(r.URL.Path, "reviews") {
		l.mu.Lock()
		l.writes = append(l.writes, r.Method+" "+r.URL.Path)
		l.mu.Unlock()
		l.gate.RLock()
		defer l.gate.RUnlock()
	}
	network.ServeHTTP(w, r)
}

func (l *pausableLeader) sent() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.writes)
}

// pause stops the leader in the middle of its work. A write that has started may rightly arrive after the pause, so
// it first holds up the leader's workers until no more come.
func (l *pausableLeader) pause() error {
	l.gate.Lock()
	defer l.gate.Unlock()
	for before := -1; before != len(l.sent()); <-time.After(watchDelay) {
		before = len(l.sent())
	}
	err := l.Pause()
	l.pausedAt = time.Now()
	return err
}

// resume lets the leader go on once its renew deadline has passed.
func (l *pausableLeader) resume() error {
	<-time.After(time.Until(l.pausedAt.Add(renewDeadline)))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes = nil
	return l.Resume()
}

// awaitSilentExit fails if the leader has written since it was resumed.
func (l *pausableLeader) awaitSilentExit() error {
	err := framework.Poll(func() error {
		if l.Err() == nil {
			return errors.New("the former leader is still running")
		}
		return nil
	})
	if sent := l.sent(); len(sent) > 0 {
		return fmt.Errorf("the former leader sent %v", sent)
	}
	return err
}

func isElection(r *http.Request) bool { return strings.Contains(r.URL.Path, "/leases") }

func leaseStub() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: controlplane.OperatorNamespace, Name: "template-operator"}}
}

// freeLease spares a test the wait for the Lease of a leader that is dead or paused.
func freeLease(ctx context.Context) error {
	free := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"holderIdentity": ""}}`))
	return client.IgnoreNotFound(framework.Cluster.Client.Patch(ctx, leaseStub(), free))
}

func leaseHolder(t *testing.T) string {
	t.Helper()
	lease := leaseStub()
	require.NoError(t, framework.Cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	return *lease.Spec.HolderIdentity
}

// callWebhooksAt does what the Service does when a replica stops answering.
func callWebhooksAt(t *testing.T, address string) {
	t.Helper()
	configuration := &admissionv1.ValidatingWebhookConfiguration{}
	require.NoError(t, framework.Cluster.Client.Get(t.Context(), client.ObjectKey{Name: "template-operator"}, configuration))
	for _, webhook := range configuration.Webhooks {
		old, err := url.Parse(*webhook.ClientConfig.URL)
		require.NoError(t, err)
		*webhook.ClientConfig.URL = address + old.Path
	}
	require.NoError(t, framework.Cluster.Client.Update(t.Context(), configuration))
	framework.Eventually(t, func() error {
		// A call of the paused replica hangs.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		probe := id{"Template", "default", "probe"}.stub()
		probe.Object["spec"] = tree{"gotemplate": "# nothing"}
		return framework.Cluster.Client.Create(ctx, probe, client.DryRunAll)
	})
}

func TestPausedLeaderWritesNothingWhenItGoesOn(t *testing.T) {
	former := startPausableLeader(t)
	own, impersonated := framework.NewNamespace(t), framework.NewNamespace(t)
	impersonated.EditingAccount()
	publish := func(name string) {
		own.Publish(framework.Revert, framework.ConfigMaps(name))
		impersonated.Publish(framework.Revert+"applyAs: InstanceServiceAccount", framework.ConfigMaps(name))
	}
	publish("old")
	apps := []framework.Instance{own.Instantiate("app", ""), impersonated.Instantiate("app", "serviceAccountRef: {name: deployer}")}
	for _, app := range apps {
		app.Ready()
	}
	port, err := ports.Claim(1)
	require.NoError(t, err)
	standbyURL := "https://127.0.0.1:" + port[0]
	framework.Cluster.RunManager(t, "--leader-elect", "--webhook-url="+standbyURL)

	require.NoError(t, former.pause())
	// It will hear of the new objects, but neither of the edit that asked for them nor, at first, of its successor.
	end := followScript(t, func(r *http.Request) fault {
		switch {
		case r.Host == former.host && isElection(r):
			return broken
		case r.Host == former.host && isWatch(r) && path.Base(r.URL.Path) == "templates":
			return late
		}
		return none
	})
	callWebhooksAt(t, standbyURL)
	publish("new")
	require.NoError(t, freeLease(t.Context()))
	var uids []types.UID
	for _, app := range apps {
		app.Ready()
		app.NS.ConfigMap("old").AwaitGone()
		uids = append(uids, app.NS.ConfigMap("new").UID())
	}
	successor := leaseHolder(t)

	require.NoError(t, former.resume())
	framework.Eventually(t, func() error {
		metrics, err := former.Metrics()
		if len(former.sent()) > 0 || former.Err() != nil || (err == nil && metrics.Sum("workqueue_unfinished_work_seconds") > 2) {
			return nil
		}
		return errors.New("no reconcile of the former leader has got as far as a write")
	})
	end()
	require.NoError(t, former.awaitSilentExit())
	assert.Equal(t, successor, leaseHolder(t))
	for i, app := range apps {
		assert.Equal(t, uids[i], app.NS.ConfigMap("new").UID())
		app.NS.ConfigMap("old").AssertAbsent()
		deleteAll(t, app.NS.Name)
	}
}
