// Package faults tests that the real manager survives a bad day: failed and lost requests, its own
// death, restarts of the API server, and templates that run away.
//
// The tests share one control plane, and run one after another. Each starts the managers that it needs,
// which reach the API server through a proxy.
package faults

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/templateoperator/template-operator/tests/framework/chartserver"
	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

// patience outlasts the manager's longest pause between two tries. A passing test never uses it up.
const patience = 2 * time.Minute

var (
	cluster *controlplane.ControlPlane
	charts  *chartserver.Repository
	network *proxy
	binary  string
	// kubeconfig leads to the proxy.
	kubeconfig string
	// sequence keeps names apart when a test is repeated.
	sequence atomic.Int64
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "template-operator-faults-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	binary = filepath.Join(dir, "template-operator")
	if cluster, err = controlplane.StartAndBuild(ctx, filepath.Join(dir, "cluster"), binary); err != nil {
		return err
	}
	defer cluster.Stop()
	if err := controlplane.Apply(ctx, cluster.Client, "default", widgets); err != nil {
		return err
	}

	if charts, err = chartserver.NewRepository(chartserver.Options{}); err != nil {
		return err
	}
	defer charts.Stop()
	if err := serveChart("relay", map[string]string{"templates/all.yaml": relayChart}); err != nil {
		return err
	}
	account, err := cluster.ServiceAccount(ctx, controlplane.OperatorNamespace, controlplane.OperatorAccount)
	if err != nil {
		return err
	}
	if network, err = newProxy(account); err != nil {
		return err
	}
	defer network.close()
	if kubeconfig, err = cluster.WriteKubeconfig("proxied", network.config); err != nil {
		return err
	}
	m.Run()
	return nil
}

func serveChart(name string, files map[string]string) error {
	archive, err := chartserver.Pack(name, "1.0.0", files)
	if err == nil {
		charts.Add(name, "1.0.0", archive)
	}
	return err
}

type manager struct {
	*controlplane.Process
	metrics string
}

// startManager starts one that lasts until the test ends.
func startManager(t *testing.T, flags ...string) *manager {
	t.Helper()
	require.NoError(t, controlplane.TouchSources())
	m := &manager{}
	require.NoError(t, m.start(t.Context(), flags...))
	t.Cleanup(func() {
		m.Kill()
		assert.NoError(t, cluster.ManagerDefects())
	})
	return m
}

func (m *manager) start(ctx context.Context, flags ...string) error {
	free, err := ports.Claim(1)
	if err != nil {
		return err
	}
	m.metrics = "127.0.0.1:" + free[0]
	// The exemption lets the tests cause drift under strict mode too.
	process, err := cluster.StartManager(ctx, binary, append([]string{
		"--kubeconfig=" + kubeconfig, "--strict-exempt=admin", "--metrics-secure=false", "--metrics-bind-address=" + m.metrics,
	}, flags...)...)
	if err == nil {
		m.Process = process
	}
	return err
}

// gauge reads a metric that has no labels.
func (m *manager) gauge(t *testing.T, name string) float64 {
	t.Helper()
	response, err := http.Get("http://" + m.metrics + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(t, match, name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	require.NoError(t, err)
	return value
}

// eventually polls until check passes, and otherwise returns its last error.
func eventually(check func() error) error {
	deadline := time.Now().Add(patience)
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, time.Second) {
		err := check()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return errors.Join(fmt.Errorf("after %s", patience), err)
		}
		time.Sleep(pause)
	}
}

// apply applies manifests as an administrator. It insists, since the API server or the webhook may be away.
func apply(ctx context.Context, namespace, manifests string) error {
	return eventually(func() error { return controlplane.Apply(ctx, cluster.Client, namespace, manifests) })
}

// newNamespace creates a namespace whose name starts with stem.
func newNamespace(t *testing.T, stem string) string {
	t.Helper()
	name := fmt.Sprintf("%s-%d-ns", stem, sequence.Add(1))
	require.NoError(t, apply(t.Context(), "", fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)))
	return name
}
