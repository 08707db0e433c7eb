// Package webhook runs an admission webhook on loopback for one namespace of the test cluster.
package webhook

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"sync/atomic"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kpatch.io/kpatch/internal/testing/testcluster"
)

// Options say which creates and updates a webhook reviews, dry runs included, and how.
type Options struct {
	Namespace string
	Resources []string // plural names, of any API group
	Mutating  bool
	Review    func(*admissionv1.AdmissionRequest) admissionv1.AdmissionResponse // may be called concurrently
}

// Allow admits the object as it is.
func Allow() admissionv1.AdmissionResponse { return admissionv1.AdmissionResponse{Allowed: true} }

// Deny refuses the object. As with most webhooks, the code is left to the server, which answers 400.
func Deny(message string) admissionv1.AdmissionResponse {
	return admissionv1.AdmissionResponse{Result: &metav1.Status{Message: message}}
}

// Mutate admits the object after a JSON patch. Only a mutating webhook may.
func Mutate(jsonPatch string) admissionv1.AdmissionResponse {
	return admissionv1.AdmissionResponse{Allowed: true, Patch: []byte(jsonPatch), PatchType: new(admissionv1.PatchTypeJSONPatch)}
}

// A Webhook is registered from Start to Close. While it is down, the writes that it would review fail.
type Webhook struct {
	options    Options
	address    string
	tls        *tls.Config
	down       func() error
	probed     atomic.Bool
	unregister func(context.Context) error
}

// Start returns when the API server has begun to call the webhook.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Webhook, error) {
	ports, err := testcluster.FreePorts(1)
	if err != nil {
		return nil, err
	}
	certPEM, keyPEM, err := testcluster.LoopbackCertificate()
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	w := &Webhook{options: options, address: "127.0.0.1:" + ports[0], tls: &tls.Config{Certificates: []tls.Certificate{pair}}}
	if err := w.Up(); err != nil {
		return nil, err
	}
	if err := w.register(ctx, client, certPEM); err != nil {
		return nil, errors.Join(err, w.Down())
	}
	if err := w.awaitProbe(ctx, client); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Up listens again after Down, on the same port.
func (w *Webhook) Up() error {
	listener, err := tls.Listen("tcp", w.address, w.tls)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: http.HandlerFunc(w.serve), ErrorLog: log.New(io.Discard, "", 0)}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(listener) // It returns when Down closes it.
	}()
	w.down = func() error {
		err := server.Close()
		<-served
		return err
	}
	return nil
}

// Down stops listening and leaves the webhook registered.
func (w *Webhook) Down() error { return w.down() }

// Close unregisters and stops the webhook.
func (w *Webhook) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return errors.Join(w.unregister(ctx), w.Down())
}

func (w *Webhook) serve(out http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(out, "want an AdmissionReview", http.StatusBadRequest)
		return
	}
	response := Allow()
	if review.Request.Resource.Resource == probeResource {
		w.probed.Store(true)
	} else {
		response = w.options.Review(review.Request)
	}
	response.UID = review.Request.UID
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response}) // The server may have left.
}
