package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
	"github.com/templateoperator/template-operator/tests/framework/ports"
)

const (
	// clients is how many requests the benchmark itself has in flight.
	clients = 8
	// platform holds the Templates.
	platform = "platform"
	// waitTimeout ends a wait for work that the operator is evidently not going to do.
	waitTimeout = 30 * time.Minute
)

// rig is a fresh control plane with the manager on it.
type rig struct {
	options
	*controlplane.ControlPlane
	// program is the copy of bin/template-operator that runs.
	program string
	manager *controlplane.Process
	typed   kubernetes.Interface
	dynamic dynamic.Interface
	tally   *tally
}

func withRig(ctx context.Context, o options, run scenario) error {
	ctx, cancel := context.WithCancel(ctx)
	dir, err := os.MkdirTemp("", "template-operator-bench-")
	defer cancel()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	r := &rig{options: o}
	if r.ControlPlane, err = controlplane.Start(ctx, dir); err != nil {
		return err
	}
	defer r.Stop()
	r.typed, r.dynamic = kubernetes.NewForConfigOrDie(r.Admin), dynamic.NewForConfigOrDie(r.Admin)
	r.tally = newTally(ctx, r.typed.CoreV1().RESTClient())
	if err := r.createNamespace(ctx, platform, nil); err != nil {
		return err
	}
	port, err := ports.Claim(1)
	if err != nil {
		return err
	}
	// As behind a Service, the webhooks keep their address through a restart.
	r.managerFlags = append([]string{"--webhook-url=https://127.0.0.1:" + port[0]}, r.managerFlags...)
	if r.program, err = install(filepath.Join(r.Root, "bin", "template-operator"), dir); err != nil {
		return err
	}
	if err := r.startManager(ctx); err != nil {
		return err
	}
	defer func() { r.manager.Kill() }()
	if err := run(ctx, r); err != nil {
		return fmt.Errorf("%w\nThe end of the operator's log:\n%s", err, r.manager.LogTail("", 20))
	}
	return nil
}

// install copies the program into dir. While the linker's own output is in the page cache, Linux maps up to 10 MiB more
// of it than of a copy, or of the same file read from disk.
func install(program, dir string) (string, error) {
	source, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer source.Close()
	target, err := os.OpenFile(filepath.Join(dir, filepath.Base(program)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(target, source)
	return target.Name(), errors.Join(err, target.Close())
}

func (r *rig) startManager(ctx context.Context) error {
	manager, err := r.StartManager(ctx, r.program, r.managerFlags...)
	if err == nil {
		r.manager = manager
	}
	return err
}

func (r *rig) restartManager(ctx context.Context) error {
	if err := r.manager.Stop(); err != nil {
		return err
	}
	return r.startManager(ctx)
}

func (r *rig) createNamespace(ctx context.Context, name string, labels map[string]string) error {
	return r.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

func (r *rig) apply(ctx context.Context, namespace, manifests string) error {
	return controlplane.Apply(ctx, r.Client, namespace, manifests)
}

// await returns once done says so, which it must be able to do without a request.
func (r *rig) await(ctx context.Context, what string, done func() bool) error {
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, waitTimeout, true, func(context.Context) (bool, error) {
		return done(), errors.Join(r.manager.Err(), r.tally.failure())
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// each calls do for 0 to n-1, from all clients.
func each(ctx context.Context, n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clients)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// inOrder stops at the first step that fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
