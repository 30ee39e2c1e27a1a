CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_version()
SELECT MAX(i.version) AS result FROM installation i$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_announce(agent TEXT, announced LONGTEXT)
BEGIN
  DECLARE place INT DEFAULT 0;
  DECLARE name, kind TEXT;
  DELETE FROM endpoints WHERE endpoints.agent = agent;
  WHILE place < JSON_LENGTH(announced) DO
    SET name = text_at(announced, CONCAT('$[', place, '].name')), kind = text_at(announced, CONCAT('$[', place, '].kind'));
    REPLACE INTO endpoints (name, kind, agent) VALUES (name, kind, agent);
    SET place = place + 1;
  END WHILE;
END$$

-- What SQL wants fed, whether or not the agent has noticed yet.
CREATE OR REPLACE VIEW repcast_private.wanted_feeds AS
SELECT t.address AS line, t.address, NULL AS token, NULL AS program, TRUE AS is_durable
FROM repcast_private.taps t GROUP BY t.address
UNION ALL
SELECT CONCAT('#', s.token), s.address, s.token, s.program, s.is_durable
FROM repcast_private.subscriptions s WHERE s.token IS NOT NULL AND s.address NOT LIKE 'local?%'$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.open_feeds(agent TEXT)
SQL SECURITY INVOKER
BEGIN
  DECLARE line, address, token TEXT;
  DECLARE program MEDIUMTEXT;
  DECLARE is_durable BOOLEAN;
  DECLARE unopened CURSOR FOR
    SELECT w.line, w.address, w.token, w.program, w.is_durable
    FROM wanted_feeds w
    JOIN endpoints e ON e.name = SUBSTRING_INDEX(w.address, '?', 1) AND e.agent = agent AND e.kind = 'bus'
    LEFT JOIN feeds f ON f.line = w.line
    WHERE f.id IS NULL;
  DECLARE EXIT HANDLER FOR NOT FOUND BEGIN END;
  OPEN unopened;
  LOOP
    FETCH unopened INTO line, address, token, program, is_durable;
    INSERT INTO feeds (line, address, token, program, is_durable, bus_position)
    VALUES (line, address, COALESCE(token, LOWER(HEX(hash_of(UUID())))), program, is_durable, '')
    ON DUPLICATE KEY UPDATE feeds.id = feeds.id;
  END LOOP;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_feeds(agent TEXT, prefetch INT)
BEGIN
  DECLARE feed, listed LONGTEXT;
  DECLARE line VARCHAR(340);
  DECLARE waiting INT;
  DECLARE own CURSOR FOR
    SELECT f.line, CONCAT(
      '{"id":', f.id, ',"endpoint":', JSON_QUOTE(e.name), ',"place":', place_of(f.address),
      ',"subscription":"', f.token, '","isDurable":', IF(f.is_durable, 'true', 'false'),
      ',"position":', JSON_QUOTE(f.bus_position), ',"isRemoved":', IF(w.line IS NULL, 'true', 'false'))
    FROM feeds f
    JOIN endpoints e ON e.name = SUBSTRING_INDEX(f.address, '?', 1) AND e.agent = agent AND e.kind = 'bus'
    LEFT JOIN wanted_feeds w ON w.line = f.line
    ORDER BY f.id;
  DECLARE EXIT HANDLER FOR NOT FOUND SELECT CONCAT('[', COALESCE(listed, ''), ']') AS result;
  CALL open_feeds(agent);
  OPEN own;
  LOOP
    FETCH own INTO line, feed;
    SELECT COUNT(*) INTO waiting FROM (SELECT 1 FROM deliveries d WHERE d.line = line LIMIT prefetch) counted;
    SET listed = CONCAT_WS(',', listed, CONCAT(feed, ',"waiting":', waiting, '}'));
  END LOOP;
END$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_note_feed(feed BIGINT, is_listening BOOLEAN, problem LONGTEXT)
UPDATE feeds f SET f.is_listening = is_listening, f.last_error = problem WHERE f.id = feed$$

CREATE PROCEDURE IF NOT EXISTS repcast_private.agent_forget_feed(feed BIGINT)
BEGIN
  DECLARE name_hash BINARY(16);
  SELECT hash_of(CONCAT('feed ', MAX(f.token))) INTO name_hash FROM feeds f WHERE f.id = feed;
  DELETE FROM feeds WHERE feeds.id = feed;
  UPDATE sources s SET s.is_forgotten = TRUE WHERE s.name_hash = name_hash;
END$$
