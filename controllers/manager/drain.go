package manager

import (
	"context"
	"net/http"
	"time"

	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
)

// drainTime is how long a pod goes on after it is told to stop. The API server keeps its connections to a pod that has
// left the Service, and does not repeat a call that it sends just as one closes. So for this long the webhooks answer,
// and each answer ends its connection.
const drainTime = time.Second

// outlast returns a context that ends some time after ctx does.
func outlast(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, cancel
}

// drainingServer keeps no connection alive once stopping is closed.
type drainingServer struct {
	ctrlwebhook.Server
	stopping <-chan struct{}
}

func (s drainingServer) Register(path string, handler http.Handler) {
	s.Server.Register(path, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		select {
		case <-s.stopping:
			w.Header().Set("Connection", "close")
		default:
		}
		handler.ServeHTTP(w, request)
	}))
}
