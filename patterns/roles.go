package patterns

import (
	"context"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Roles holds the permissions of users: those granted to them directly and those of their roles.
//
// Each user and each role has its own keys, so checks spread over a cluster. A check reads the
// user's roles and then their grants: it sees every change that returned before it began, and
// may or may not see one made meanwhile.
type Roles struct {
	store *Store
	name  string
}

// NewRoles returns the permissions with this name.
func NewRoles(store *Store, name string) *Roles { return &Roles{store, name} }

func (r *Roles) roleGrants(role string) string { return "roles:" + join(r.name, "role", role) }

func (r *Roles) userGrants(user string) string { return slotPrefix("roles", r.name, user) + "grants" }

func (r *Roles) userRoles(user string) string { return slotPrefix("roles", r.name, user) + "roles" }

func (r *Roles) change(ctx context.Context, verb, key string, members []string) error {
	if len(members) == 0 {
		return nil
	}
	return r.store.client.Do(ctx, append([]any{verb, key}, anys(members)...)...).Err()
}

// GrantToRole gives permissions to everyone who has a role.
func (r *Roles) GrantToRole(ctx context.Context, role string, permissions ...string) error {
	return r.change(ctx, "sadd", r.roleGrants(role), permissions)
}

// RevokeFromRole undoes GrantToRole.
func (r *Roles) RevokeFromRole(ctx context.Context, role string, permissions ...string) error {
	return r.change(ctx, "srem", r.roleGrants(role), permissions)
}

// GrantToUser gives permissions to one user directly.
func (r *Roles) GrantToUser(ctx context.Context, user string, permissions ...string) error {
	return r.change(ctx, "sadd", r.userGrants(user), permissions)
}

// RevokeFromUser undoes GrantToUser. The user keeps what a role gives.
func (r *Roles) RevokeFromUser(ctx context.Context, user string, permissions ...string) error {
	return r.change(ctx, "srem", r.userGrants(user), permissions)
}

// Assign gives a user roles.
func (r *Roles) Assign(ctx context.Context, user string, roles ...string) error {
	return r.change(ctx, "sadd", r.userRoles(user), roles)
}

// Unassign undoes Assign.
func (r *Roles) Unassign(ctx context.Context, user string, roles ...string) error {
	return r.change(ctx, "srem", r.userRoles(user), roles)
}

// Of returns a user's roles, sorted.
func (r *Roles) Of(ctx context.Context, user string) ([]string, error) {
	return sorted(r.store.client.SMembers(ctx, r.userRoles(user)).Result())
}

// sources names the sets that a user's permissions come from.
func (r *Roles) sources(ctx context.Context, user string) ([]string, error) {
	roles, err := r.Of(ctx, user)
	keys := []string{r.userGrants(user)}
	for _, role := range roles {
		keys = append(keys, r.roleGrants(role))
	}
	return keys, err
}

// Can reports whether a user has a permission. It probes each source and builds no union.
// With an error, the answer is always false.
func (r *Roles) Can(ctx context.Context, user, permission string) (bool, error) {
	keys, err := r.sources(ctx, user)
	if err != nil {
		return false, err
	}
	return r.store.inSome(ctx, keys, permission)
}

// Permissions returns all that a user has, directly or through roles, sorted.
func (r *Roles) Permissions(ctx context.Context, user string) ([]string, error) {
	keys, err := r.sources(ctx, user)
	if err != nil {
		return nil, err
	}
	cmds := make([]*redis.StringSliceCmd, len(keys))
	err = r.store.pipeline(ctx, func(pipe redis.Pipeliner) {
		for i, key := range keys {
			cmds[i] = pipe.SMembers(ctx, key)
		}
	})
	if err != nil {
		return nil, err
	}
	var permissions []string
	for _, cmd := range cmds {
		permissions = append(permissions, cmd.Val()...)
	}
	slices.Sort(permissions)
	return slices.Compact(permissions), nil
}
