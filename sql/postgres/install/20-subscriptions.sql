-- msgadmin, msgsubscribe and msgunsubscribe. Their changes are transactional in every mode.

CREATE OR REPLACE FUNCTION repcast_private.locked_subscription(wanted text) RETURNS repcast_private.subscriptions
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM FROM subscriptions WHERE name = wanted COLLATE "C" FOR UPDATE;
  RETURN subscription_named(wanted);
END $$;

CREATE OR REPLACE FUNCTION repcast_private.end_subscription(s repcast_private.subscriptions) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
  IF s.consumer IS NOT NULL THEN
    UPDATE subscriptions SET is_subscribed = false, consumer = NULL WHERE name = s.name;
    PERFORM remove_feed(s.queue, s.consumer), discard(s.queue, s.consumer, NULL);
  END IF;
END $$;

CREATE OR REPLACE FUNCTION repcast_private.register(new_name text, endpoint text, new_selector text, durable boolean)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  topic text COLLATE "C" := receivable_queue(endpoint);
  new_filter text;
  existing subscriptions;
BEGIN
  IF is_name(new_name) IS NOT TRUE THEN
    PERFORM fail(format('%s cannot be a subscription''s name', shown(new_name)),
      'Use up to 200 letters, digits, dots, hyphens and underscores, and begin with a letter or a digit.');
  ELSIF style_of(topic) <> 'topic' THEN
    PERFORM fail(format('%s is a queue, and a subscription takes a topic', shown(endpoint)),
      'Read a queue with repcast.msgrecv. To have it filled before the first receive, call repcast.create_queue.');
  END IF;
  new_filter := filter_of(new_selector);
  -- A pattern that does not compile must fail here, and not each publication.
  PERFORM new_filter::jsonpath;
  INSERT INTO subscriptions (name, queue, selector, filter, is_durable)
  VALUES (new_name, topic, new_selector, new_filter, durable) ON CONFLICT DO NOTHING;
  existing := subscription_named(new_name);
  IF (existing.queue, existing.selector, existing.is_durable) IS DISTINCT FROM (topic, new_selector, durable) THEN
    PERFORM fail(format('the subscription %s is already registered, with other settings', shown(new_name)),
      'Remove it first, which deletes its waiting messages, or choose another name.');
  END IF;
  PERFORM list_queue(topic);
END $$;

-- Gives the subscriptions that it registered, listed or removed.
CREATE OR REPLACE FUNCTION repcast.msgadmin(
  action text, name text = NULL, endpoint text = NULL, selector text = NULL, durable boolean = false
) RETURNS SETOF repcast.subscriptions LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  wanted text COLLATE "C" := name;
  removed subscriptions;
  remedy text;
BEGIN
  CASE lower(action COLLATE "C")
    WHEN 'register' THEN
      PERFORM register(wanted, endpoint COLLATE "C", selector, coalesce(durable, false));
    WHEN 'remove' THEN
      removed := locked_subscription(wanted);
    WHEN 'list' THEN
      NULL;
    ELSE
      PERFORM fail(format('msgadmin has no action %s', shown(action)), 'Use register, list or remove.');
  END CASE;
  RETURN QUERY SELECT * FROM repcast.subscriptions s WHERE wanted IS NULL OR s.name = wanted ORDER BY s.name;
  IF removed.name IS NOT NULL THEN
    PERFORM end_subscription(removed);
    DELETE FROM subscriptions s WHERE s.name = wanted;
  END IF;
EXCEPTION WHEN data_exception THEN
  GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
  PERFORM report(SQLSTATE, SQLERRM, remedy);
END $$;

-- Gives whether it was not subscribed before.
CREATE OR REPLACE FUNCTION repcast.msgsubscribe(name text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  wanted subscriptions;
  remedy text;
BEGIN
  -- Without a lock, so that receivers who all begin with this call do not wait for each other.
  IF (subscription_named(name)).is_subscribed THEN
    RETURN false;
  END IF;
  wanted := locked_subscription(name);
  IF wanted.consumer IS NULL THEN
    wanted.consumer := nextval('repcast_private.consumer_ids');
    IF kind_of(wanted.queue) = 'bus' THEN
      PERFORM open_feed(wanted.queue, wanted.consumer, wanted.name, wanted.is_durable);
    END IF;
  END IF;
  UPDATE subscriptions s SET is_subscribed = true, consumer = wanted.consumer WHERE s.name = wanted.name;
  RETURN NOT wanted.is_subscribed;
EXCEPTION WHEN data_exception THEN
  GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
  PERFORM report(SQLSTATE, SQLERRM, remedy);
  RETURN NULL;
END $$;

-- Gives whether it was subscribed. A durable subscription is retained by default, and then goes on collecting.
CREATE OR REPLACE FUNCTION repcast.msgunsubscribe(name text, retain boolean = NULL) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
  wanted subscriptions;
  remedy text;
BEGIN
  wanted := locked_subscription(name);
  IF retain AND NOT wanted.is_durable THEN
    PERFORM fail(format('the subscription %s is not durable, so it cannot be retained', shown(name)),
      'Leave out retain, or register it with durable => true.');
  ELSIF coalesce(retain, wanted.is_durable) THEN
    UPDATE subscriptions s SET is_subscribed = false WHERE s.name = wanted.name;
  ELSE
    PERFORM end_subscription(wanted);
  END IF;
  RETURN wanted.is_subscribed;
EXCEPTION WHEN data_exception THEN
  GET STACKED DIAGNOSTICS remedy = PG_EXCEPTION_HINT;
  PERFORM report(SQLSTATE, SQLERRM, remedy);
  RETURN NULL;
END $$;
