// Package service holds what the daemon gives to each of its services. It imports ops, api, lookup,
// cluster and what lies below them, and no service.
package service
