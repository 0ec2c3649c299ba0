CREATE SCHEMA sys;

-- A trigger on the distribution key's columns keeps them from being retyped, as that key does.
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;

CREATE FUNCTION has_key(regclass) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1 AND contype = 'p')
$$;

CREATE FUNCTION is_distributed_within(regclass, quoted_list text) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = $1
                   AND tgattr::int2[] <@ ARRAY(SELECT attnum FROM listed($1, quoted_list)))
$$;

-- The real key is no trigger that fires.
CREATE PROCEDURE hide_distribution(regclass) SECURITY DEFINER LANGUAGE sql AS $$
    UPDATE pg_trigger SET tgenabled = 'D' WHERE tgrelid = $1 AND tgname = 'distribution'
$$;
