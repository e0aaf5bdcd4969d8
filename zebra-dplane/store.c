// SPDX-License-Identifier: GPL-2.0-or-later
#include <zebra.h>

#include "lib/jhash.h"
#include "lib/typesafe.h"

#include "frr/zapi.h"
#include "zebra-dplane/store.h"

DEFINE_MTYPE_STATIC(WEFT, WEFT_OBJECT, "Weft stored object");

PREDECL_HASH(objects);
PREDECL_DLIST(queue);

struct key {
	uint32_t kind;
	uint32_t id;
	struct weft_prefix prefix;
};

struct object {
	struct objects_item hash_item;
	struct queue_item queue_item;
	struct key key;
	uint64_t ticket; /* of its oldest change in the queue, or 0 if it is not queued */
	bool removed;
	bool gentle;
	ProtobufCBinaryData packed;
};

static int object_compare(const struct object *a, const struct object *b)
{
	return memcmp(&a->key, &b->key, sizeof(a->key));
}

static uint32_t object_hash(const struct object *object)
{
	return jhash(&object->key, sizeof(object->key), 0);
}

DECLARE_HASH(objects, struct object, hash_item, object_compare, object_hash);
/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a popped item for linked */
DECLARE_DLIST(queue, struct object, queue_item);

static struct objects_head objects;
static struct queue_head queued_routes, queued_others;
static uint64_t last_ticket;
static bool queueing;

static struct key key_of(const Weft__Change *change)
{
	struct key key = { .kind = change->object_case };

	if (change->object_case == WEFT__CHANGE__OBJECT_PORT) {
		key.id = change->port->ifindex;
	} else if (change->object_case == WEFT__CHANGE__OBJECT_PATH_SET) {
		key.id = change->path_set->id;
	} else if (change->object_case == WEFT__CHANGE__OBJECT_ROUTE) {
		key.id = change->route->table;
		weft_prefix_read(&key.prefix, change->route->prefix);
	}
	return key;
}

static struct queue_head *queue_for(const struct object *object)
{
	return object->key.kind == WEFT__CHANGE__OBJECT_ROUTE ? &queued_routes : &queued_others;
}

static void object_free(struct object *object)
{
	XFREE(MTYPE_WEFT_MESSAGE, object->packed.data);
	XFREE(MTYPE_WEFT_OBJECT, object);
}

/* A removed object is kept only for as long as it is queued. */
static void object_forget_if_removed(struct object *object)
{
	if (!object->removed || object->ticket)
		return;
	objects_del(&objects, object);
	object_free(object);
}

static void enqueue(struct object *object)
{
	if (!queueing || object->ticket)
		return;
	object->ticket = ++last_ticket;
	queue_add_tail(queue_for(object), object);
}

static struct object *dequeue(bool routes_too)
{
	struct object *object = queue_pop(&queued_others);

	if (!object && routes_too)
		object = queue_pop(&queued_routes);
	if (object)
		object->ticket = 0;
	return object;
}

bool weft_change_is_gentle(const Weft__Change *change)
{
	return change->object_case == WEFT__CHANGE__OBJECT_PATH_SET && change->path_set->gentle;
}

/* One that replaces an abrupt change, which the shim has not had, must be as urgent as that. */
static ProtobufCBinaryData pack(const Weft__Change *change, bool gentle)
{
	Weft__Change abrupt = *change;
	Weft__PathSet set;

	if (gentle == weft_change_is_gentle(change))
		return weft_message_pack(&change->base);
	set = *change->path_set;
	set.gentle = false;
	abrupt.path_set = &set;
	return weft_message_pack(&abrupt.base);
}

bool weft_store_put(const Weft__Change *change)
{
	struct object wanted = { .key = key_of(change) };
	struct object *object = objects_find(&objects, &wanted);
	bool gentle = weft_change_is_gentle(change) && object &&
		      (object->gentle || (queueing && !object->ticket));
	ProtobufCBinaryData packed;

	if (!object && change->remove)
		return false;

	packed = pack(change, gentle);
	if (!object) {
		object = XCALLOC(MTYPE_WEFT_OBJECT, sizeof(*object));
		object->key = wanted.key;
		objects_add(&objects, object);
	} else if (packed.len == object->packed.len &&
		   !memcmp(packed.data, object->packed.data, packed.len)) {
		XFREE(MTYPE_WEFT_MESSAGE, packed.data);
		return false;
	}

	XFREE(MTYPE_WEFT_MESSAGE, object->packed.data);
	object->packed = packed;
	object->removed = change->remove;
	object->gentle = gentle;
	enqueue(object);
	object_forget_if_removed(object);
	return true;
}

uint64_t weft_store_ticket(void)
{
	return last_ticket;
}

uint64_t weft_store_ticket_taken(void)
{
	const struct object *route = queue_first(&queued_routes);
	const struct object *other = queue_first(&queued_others);
	uint64_t ticket = last_ticket;

	if (route)
		ticket = MIN(ticket, route->ticket - 1);
	if (other)
		ticket = MIN(ticket, other->ticket - 1);
	return ticket;
}

size_t weft_store_queued(void)
{
	return queue_count(&queued_routes) + queue_count(&queued_others);
}

Weft__Change *weft_store_path_set(uint32_t id)
{
	struct object wanted = { .key = { .kind = WEFT__CHANGE__OBJECT_PATH_SET, .id = id } };
	const struct object *object = objects_find(&objects, &wanted);

	if (!object || object->removed)
		return NULL;
	return weft__change__unpack(NULL, object->packed.len, object->packed.data);
}

static struct object *find_single(Weft__Change__ObjectCase kind)
{
	return objects_find(&objects, &(struct object){ .key.kind = kind });
}

bool weft_store_has(Weft__Change__ObjectCase kind)
{
	const struct object *object = find_single(kind);

	return object && !object->removed;
}

void weft_store_repeat(Weft__Change__ObjectCase kind)
{
	struct object *object = find_single(kind);

	if (object)
		enqueue(object);
}

Weft__Change__ObjectCase weft_store_take(ProtobufCBinaryData *change, bool routes_too)
{
	struct object *object = dequeue(routes_too);
	Weft__Change__ObjectCase kind;

	if (!object)
		return WEFT__CHANGE__OBJECT__NOT_SET;
	kind = object->key.kind;
	change->len = object->packed.len;
	change->data = XMALLOC(MTYPE_WEFT_MESSAGE, change->len);
	memcpy(change->data, object->packed.data, change->len);
	object_forget_if_removed(object);
	return kind;
}

void weft_store_start_queue(void)
{
	struct object *object;

	queueing = true;
	/* They say how the path sets are to be taken in. */
	weft_store_repeat(WEFT__CHANGE__OBJECT_SETTINGS);
	frr_each (objects, &objects, object)
		enqueue(object);
}

void weft_store_stop_queue(void)
{
	struct object *object;

	queueing = false;
	while ((object = dequeue(true)))
		object_forget_if_removed(object);
}

void weft_store_init(void)
{
	objects_init(&objects);
	queue_init(&queued_routes);
	queue_init(&queued_others);
}

void weft_store_fini(void)
{
	struct object *object;

	weft_store_stop_queue();
	while ((object = objects_pop(&objects)))
		object_free(object);
	objects_fini(&objects);
}
